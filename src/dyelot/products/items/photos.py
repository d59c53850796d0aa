"""Items' palettes as their photos alone give them: what was measured, under today's names."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.colour.naming.shop_model import as_confidence, family_probabilities
from dyelot.colour.naming.version import EVIDENCE_VERSION, naming_version
from dyelot.products.catalogues.logs import COLOURS, PAST_NAMES, PHOTO_ID, has_key_of
from dyelot.products.items.labels import old_calibration, uses_labels
from dyelot.store.schemas import conform
from dyelot.store.writer import Writer

_COLOUR_ID = [*PHOTO_ID, "rank"]
_NAMES = ["family", "shade", "name", "main", "confidence", "photo_family", "colour_source"]
_LAB = ["lab_l", "lab_a", "lab_b"]
_LOOK = ["multicolour", "pattern", "share", "hex", *_LAB]


class Seen(NamedTuple):
    """Rows whose photos today's family network has seen, and what it made of each."""

    rows: pl.DataFrame
    evidence: NDArray[np.float16]


def _current(writer: Writer, photos: pl.DataFrame) -> pl.LazyFrame:
    colours = COLOURS.scan(writer.changes).filter(has_key_of(photos))
    return colours.filter(evidence_version=EVIDENCE_VERSION, rank=1).drop_nulls("share")


def any_seen(writer: Writer, photos: pl.DataFrame) -> bool:
    """Whether today's family network has seen any of these photos."""
    seen = _current(writer, photos).join(photos.lazy(), on=PHOTO_ID, how="semi")
    return not seen.head(1).collect().is_empty()


def seen_of(writer: Writer, photos: pl.DataFrame) -> Seen:
    """Return the rows that have evidence, in their order."""
    found = _current(writer, photos).select(*PHOTO_ID, "evidence").unique(PHOTO_ID)
    rows = photos.lazy().join(found, on=PHOTO_ID, maintain_order="left").collect()
    if rows.is_empty():
        return Seen(rows.drop("evidence"), np.empty((0, 0), np.float16))
    as_bytes = pl.Array(pl.UInt8, len(rows["evidence"][0]))
    evidence = rows["evidence"].bin.reinterpret(dtype=as_bytes).to_numpy().view(np.float16)
    return Seen(rows.drop("evidence"), evidence)


def named(colours: pl.DataFrame, families: NDArray[np.intp]) -> pl.DataFrame:
    """Name whole palettes, each in order of rank, given the family of each."""
    from dyelot.colour.naming.palette_names import (
        name_palette_colours,  # numba, which many nights can do without
    )

    starts = np.append(np.flatnonzero(colours["rank"].to_numpy() == 1), colours.height)
    lab = colours.select(_LAB).to_numpy(order="c", writable=True)
    names = name_palette_colours(lab, colours["share"].to_numpy(writable=True), starts, families)
    is_main = np.zeros(colours.height, np.bool_)
    is_main[names.main] = True
    return colours.with_columns(
        family=pl.Series(names.families),
        shade=pl.Series(names.shades),
        name=pl.Series(names.names),
        main=pl.Series(is_main),
    )


def photo_palettes(writer: Writer, items: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each colour of each item's photo, with `_LOOK` and `_NAMES`.

    A photo that a repair knew only by its family has one row, with no share.
    """
    wanted = items.lazy().select("item_id", *PHOTO_ID)
    measured = COLOURS.scan(writer.changes).filter(has_key_of(items), pl.col("reason").is_null())
    colours = wanted.join(measured.select(*_COLOUR_ID, *_LOOK), on=PHOTO_ID).collect()
    names = _names(writer, colours)
    repeated = pl.all_horizontal(
        pl.col(name).eq_missing(pl.col(name).shift()) for name in ("item_id", "rank")
    )
    joined = colours.lazy().join(names.lazy(), on=_COLOUR_ID, how="left").drop(PHOTO_ID)
    return joined.sort("item_id", "rank").filter(~repeated).collect()


def _names(writer: Writer, colours: pl.DataFrame) -> pl.DataFrame:
    """Name each colour from its evidence if that is today's, and else as it was last named."""
    photos = colours.filter(rank=1).select(PHOTO_ID)
    past = PAST_NAMES.scan(writer.changes).filter(has_key_of(photos))
    known = past.filter(model=naming_version()).select(*_COLOUR_ID, *_NAMES).collect()
    unnamed = photos.join(known.filter(rank=1), on=PHOTO_ID, how="anti").unique()
    found = [known]
    if unnamed.height:
        seen = seen_of(writer, unnamed)
        if seen.rows.height:
            found.append(_name_afresh(writer, seen, colours))
        rest = unnamed.join(seen.rows, on=PHOTO_ID, how="anti")
        found.append(_last_names(writer, past.join(rest.lazy(), on=PHOTO_ID, how="semi")))
    return pl.concat(names.select(*_COLOUR_ID, *_NAMES) for names in found)


def _name_afresh(writer: Writer, seen: Seen, colours: pl.DataFrame) -> pl.DataFrame:
    votes = family_probabilities(seen.evidence)
    photos = seen.rows.with_columns(confidence=as_confidence(votes.max(axis=1))).with_row_index()
    own = photos.join(colours.unique(_COLOUR_ID), on=PHOTO_ID).sort("index", "rank")
    rows = named(own, votes.argmax(axis=1)).with_columns(
        model=pl.lit(naming_version()), run=writer.runs[-1].number
    )
    rows = conform(PAST_NAMES.schema, rows, pad=True).collect()
    PAST_NAMES.add(writer.changes, rows)
    return rows


def _last_names(writer: Writer, past: pl.LazyFrame) -> pl.DataFrame:
    """Prefer an old calibration that counts, then an uncalibrated model, then the latest."""
    in_force = old_calibration(writer)
    calibration = pl.col("calibration")
    preference = (
        calibration.ne_missing(in_force.number if in_force else None),
        calibration.is_not_null(),
        -pl.col("run"),
    )
    return past.sort(preference).unique(_COLOUR_ID, keep="first").collect()


def lost_names(writer: Writer) -> list[str]:
    """Return a note if the names that a calibration gave to colours are no longer stored."""
    calibration = old_calibration(writer)
    if calibration is None or uses_labels(writer):
        return []
    names = PAST_NAMES.scan(writer.changes).filter(calibration=calibration.number)
    if names.head(1).collect().height:
        return []
    return ["LOST: the names that an old calibration gave. Load the catalogue again."]
