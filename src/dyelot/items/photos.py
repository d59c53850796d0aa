"""Items' palettes from their photos, named by the store's own family model if it has one."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.catalogues.cache import colour_log
from dyelot.store.writer import Writer

_CHUNK = 50_000  # photos named at once


def model_path(writer: Writer, run: int) -> Path:
    """Return where a calibration keeps its model."""
    return writer.layout.private / "calibrations" / f"{run}.npz"


def own_model(writer: Writer) -> Path | None:
    """Return the model of the last calibration that was kept, unless a later one reset it."""
    for run in reversed(writer.loads("calibrate")):
        if path := writer.changes.pending(model_path(writer, run.number)):
            return path if path.stat().st_size else None
    return None


def photo_colours(writer: Writer, items: pl.DataFrame, *, evidence: bool) -> pl.DataFrame:
    """Return the stored colours of the photo that each item has as `key`, in palette order."""
    colours = colour_log(writer.changes).scan().drop("reason", "detail", "flags")
    repeated = pl.all_horizontal(
        pl.col(name).eq_missing(pl.col(name).shift()) for name in ("item_id", "rank")
    )
    return (
        items.lazy()
        .select("item_id", "key")
        .join(colours if evidence else colours.drop("evidence"), on="key")
        .drop("key")
        .sort("item_id", "rank")
        .filter(~repeated)
        .collect()
    )


def evidence_of(colours: pl.DataFrame) -> tuple[NDArray[np.float16], NDArray[np.intp]]:
    """Return the evidence of `photo_colours`, and the row at which each item starts or all end."""
    evidence = np.frombuffer(b"".join(colours["evidence"].to_list()), np.float16)
    starts = np.append(np.flatnonzero(colours["rank"].to_numpy() == 1), colours.height)
    return evidence.reshape(colours.height, -1), starts


def photo_palettes(writer: Writer, items: pl.DataFrame) -> pl.DataFrame:
    """Return rows for `palettes`, with `main` and `multicolour`."""
    path = own_model(writer)
    if path is None or items["key"].is_null().all():
        return photo_colours(writer, items, evidence=False)
    from dyelot.naming.model import judge, load_weights, prepare  # numba: only if calibrated
    from dyelot.naming.textbook import shades_and_names
    from dyelot.naming.vocabulary import FAMILIES

    with path.open("rb") as file:
        weights = load_weights(file)
    named = []
    for part in items.drop_nulls("key").iter_slices(_CHUNK):
        colours = photo_colours(writer, part, evidence=True)
        evidence, starts = evidence_of(colours)
        families, main, _ = judge(weights, prepare(evidence), starts)
        lab = colours.select("lab_l", "lab_a", "lab_b").to_numpy(order="c", writable=True)
        shades, names = shades_and_names(lab, families)
        named.append(
            colours.drop("evidence").with_columns(
                family=pl.Series(FAMILIES).gather(families),
                shade=pl.Series(shades),
                name=pl.Series(names),
                main=pl.Series(np.bincount(main, minlength=colours.height) > 0),
            )
        )
    return pl.concat(named)
