"""Items' palettes from their photos: what was measured, under the names of today's model."""

import numpy as np
import polars as pl

from dyelot.catalogues.logs import COLOURS, PAST_NAMES, PHOTO_ID, has_key_of
from dyelot.items.namer import Namer, calibration_in_force
from dyelot.naming.version import EVIDENCE_VERSION, naming_version
from dyelot.store.schemas import shaped
from dyelot.store.writer import Writer

_COLOUR_ID = [*PHOTO_ID, "rank"]
_NAMES = ["family", "shade", "name", "main"]
_LOOK = ["multicolour", "share", "hex", "lab_l", "lab_a", "lab_b"]
_CHUNK = 50_000  # photos named at once


def with_evidence(writer: Writer, photos: pl.DataFrame) -> pl.DataFrame:
    """Join frames' rows to their photos' colours, if today's model has its inputs for them.

    Each row's colours stand together, by rank, and the rows stay in their order.
    """
    colours = COLOURS.scan(writer.changes).filter(
        has_key_of(photos), evidence_version=EVIDENCE_VERSION
    )
    colours = colours.drop_nulls("share").select(*_COLOUR_ID, *_LOOK, "evidence")
    return (
        photos.lazy()
        .with_row_index("_row")
        .join(colours, on=PHOTO_ID, suffix="_of_colour")
        .unique(["_row", "rank"])
        .sort("_row", "rank")
        .drop("_row")
        .collect()
    )


def photo_palettes(writer: Writer, items: pl.DataFrame, namer: Namer) -> pl.DataFrame:
    """Return rows for `palettes`, with `main` and `multicolour`."""
    wanted = items.lazy().select("item_id", *PHOTO_ID)
    measured = COLOURS.scan(writer.changes).filter(has_key_of(items)).select(*_COLOUR_ID, *_LOOK)
    colours = wanted.join(measured, on=PHOTO_ID).drop_nulls("share").collect()
    names = _names(writer, colours, namer)
    repeated = pl.all_horizontal(
        pl.col(name).eq_missing(pl.col(name).shift()) for name in ("item_id", "rank")
    )
    named = colours.lazy().join(names.lazy(), on=_COLOUR_ID, how="left").drop(PHOTO_ID)
    return named.sort("item_id", "rank").filter(~repeated).collect()


def _names(writer: Writer, colours: pl.DataFrame, namer: Namer) -> pl.DataFrame:
    """Name each colour by `namer` if that has its inputs, and else as it was last named."""
    photos = colours.filter(rank=1).select(PHOTO_ID)
    past = PAST_NAMES.scan(writer.changes).filter(has_key_of(photos))
    by_namer = (pl.col("model") == naming_version()) & pl.col("calibration").eq_missing(
        namer.calibration
    )
    known = past.filter(by_namer).select(*_COLOUR_ID, *_NAMES).collect()
    unnamed = photos.join(known.filter(rank=1), on=PHOTO_ID, how="anti").unique()
    found = [known]
    for part in unnamed.iter_slices(_CHUNK):
        fresh = _name_afresh(writer, part, namer)
        found.append(fresh)
        if (rest := part.join(fresh, on=PHOTO_ID, how="anti")).height:
            found.append(_last_names(writer, past.join(rest.lazy(), on=PHOTO_ID, how="semi")))
    return pl.concat(names.select(*_COLOUR_ID, *_NAMES) for names in found)


def _name_afresh(writer: Writer, photos: pl.DataFrame, namer: Namer) -> pl.DataFrame:
    colours = with_evidence(writer, photos)
    if colours.is_empty():
        return pl.DataFrame(schema=PAST_NAMES.schema)
    names = namer.name(colours)
    is_main = np.zeros(colours.height, np.bool_)
    is_main[names.main] = True
    rows = colours.with_columns(
        family=pl.Series(names.families),
        shade=pl.Series(names.shades),
        name=pl.Series(names.names),
        main=pl.Series(is_main),
        model=pl.lit(naming_version()),
        calibration=pl.lit(namer.calibration),
        run=writer.runs[-1].number,
    )
    rows = shaped(PAST_NAMES.schema, rows).collect()
    PAST_NAMES.add(writer.changes, rows)
    return rows


def _last_names(writer: Writer, past: pl.LazyFrame) -> pl.DataFrame:
    """Prefer the calibration in force, then an uncalibrated model, and of those the latest."""
    in_force = calibration_in_force(writer)
    calibration = pl.col("calibration")
    preference = (
        calibration.ne_missing(in_force.number if in_force else None),
        calibration.is_not_null(),
        -pl.col("run"),
    )
    return past.sort(preference).unique(_COLOUR_ID, keep="first").collect()
