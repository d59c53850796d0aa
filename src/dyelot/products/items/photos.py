"""Build items' palettes from their photos alone, before labels or corrections are applied.

The colours are the stored measurements, and their names come from the current naming model where
possible.
"""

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
_NAME_COLUMNS = ["family", "shade", "name", "main", "confidence", "photo_family", "colour_source"]
_LAB = ["lab_l", "lab_a", "lab_b"]
_MEASURED_COLUMNS = ["multicolour", "pattern", "share", "hex", *_LAB]


class ClassifiedPhotos(NamedTuple):
    """Rows whose photos the current family classifier has processed, with its output for each."""

    rows: pl.DataFrame
    evidence: NDArray[np.float16]
    """The classifier's output for each row's photo, with shape (rows, evidence values)."""


def _scan_classifier_output(writer: Writer, photos: pl.DataFrame) -> pl.LazyFrame:
    """Scan the stored palettes for the current colour family classifier's output for `photos`.

    The output is in `evidence`, in the first row of each palette. Rows with a null `share` hold no
    colour and are skipped. A few other photos may pass the filter, so the caller must still join
    the result to `photos`.
    """
    colours = COLOURS.scan(writer.changes).filter(has_key_of(photos))
    return colours.filter(evidence_version=EVIDENCE_VERSION, rank=1).drop_nulls("share")


def any_photo_is_classified(writer: Writer, photos: pl.DataFrame) -> bool:
    """Return whether the current colour family classifier has processed any of these photos."""
    classified = _scan_classifier_output(writer, photos).join(
        photos.lazy(), on=PHOTO_ID, how="semi"
    )
    return not classified.head(1).collect().is_empty()


def read_classifier_evidence(writer: Writer, photos: pl.DataFrame) -> ClassifiedPhotos:
    """Return the `photos` that the current colour family classifier has seen, with its output.

    The output (`evidence`) is stored for each photo: each family's log probability, followed by the
    photo's features. The rows keep their order.
    """
    stored_evidence = (
        _scan_classifier_output(writer, photos).select(*PHOTO_ID, "evidence").unique(PHOTO_ID)
    )
    rows = photos.lazy().join(stored_evidence, on=PHOTO_ID, maintain_order="left").collect()
    if rows.is_empty():
        return ClassifiedPhotos(rows.drop("evidence"), np.empty((0, 0), np.float16))
    as_bytes = pl.Array(pl.UInt8, len(rows["evidence"][0]))
    evidence = rows["evidence"].bin.reinterpret(dtype=as_bytes).to_numpy().view(np.float16)
    return ClassifiedPhotos(rows.drop("evidence"), evidence)


def with_palette_names(colours: pl.DataFrame, families: NDArray[np.intp]) -> pl.DataFrame:
    """Name the colours of several palettes, given the colour family of each palette.

    `colours` must hold whole palettes one after another, each sorted by `rank`, which starts at 1.
    `families` has an index into `FAMILIES` for each palette.

    Each colour gets a `family` (such as blue), a narrower `shade` (such as navy) and a specific
    `name`. `main` marks the colour that best fits its palette's family.
    """
    from dyelot.colour.naming.palette_names import (
        name_palette_colours,  # loads numba, which is slow and which many runs do not need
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
    """Return one row for each colour of each item's photo, with its measurements and its names.

    The columns are `item_id`, `rank`, `_MEASURED_COLUMNS` and `_NAME_COLUMNS`. If a repair could
    recover only a photo's family, the photo has one row, with a null `share`.
    """
    item_photos = items.lazy().select("item_id", *PHOTO_ID)
    measured = COLOURS.scan(writer.changes).filter(has_key_of(items), pl.col("reason").is_null())
    colours = item_photos.join(
        measured.select(*_COLOUR_ID, *_MEASURED_COLUMNS), on=PHOTO_ID
    ).collect()
    names = _colour_names(writer, colours)
    # Two workers may have measured the same photo, and the log keeps both results.
    is_duplicate = pl.all_horizontal(
        pl.col(name).eq_missing(pl.col(name).shift()) for name in ("item_id", "rank")
    )
    joined = colours.lazy().join(names.lazy(), on=_COLOUR_ID, how="left").drop(PHOTO_ID)
    return joined.sort("item_id", "rank").filter(~is_duplicate).collect()


def _colour_names(writer: Writer, colours: pl.DataFrame) -> pl.DataFrame:
    """Return the names of each photo colour, from the best source that is available.

    Names that the current naming model has already stored are reused. Other photos are named now,
    if the current family classifier's output is stored for them. The remaining photos keep the
    names that an earlier model gave.
    """
    photos = colours.filter(rank=1).select(PHOTO_ID)
    past_names = PAST_NAMES.scan(writer.changes).filter(has_key_of(photos))
    current_names = (
        past_names.filter(model=naming_version()).select(*_COLOUR_ID, *_NAME_COLUMNS).collect()
    )
    unnamed = photos.join(current_names.filter(rank=1), on=PHOTO_ID, how="anti").unique()
    name_frames = [current_names]
    if unnamed.height:
        classified = read_classifier_evidence(writer, unnamed)
        if classified.rows.height:
            name_frames.append(_name_from_classifier_output(writer, classified, colours))
        unclassified = unnamed.join(classified.rows, on=PHOTO_ID, how="anti")
        name_frames.append(
            _preferred_past_names(
                writer, past_names.join(unclassified.lazy(), on=PHOTO_ID, how="semi")
            )
        )
    return pl.concat(names.select(*_COLOUR_ID, *_NAME_COLUMNS) for names in name_frames)


def _name_from_classifier_output(
    writer: Writer, classified: ClassifiedPhotos, colours: pl.DataFrame
) -> pl.DataFrame:
    """Give each colour of the `classified` photos a family, a shade and a name, and cache them.

    No photo is read again: each photo's likeliest colour family comes from the classifier's stored
    output, `classified.evidence`. `colours` holds the photos' palettes. The result is the rows that
    are added to the cache, `PAST_NAMES`.
    """
    probabilities = family_probabilities(classified.evidence)
    photos = classified.rows.with_columns(
        confidence=as_confidence(probabilities.max(axis=1))
    ).with_row_index()
    palettes = photos.join(colours.unique(_COLOUR_ID), on=PHOTO_ID).sort("index", "rank")
    rows = with_palette_names(palettes, probabilities.argmax(axis=1)).with_columns(
        model=pl.lit(naming_version()), run=writer.runs[-1].number
    )
    rows = conform(PAST_NAMES.schema, rows, pad=True).collect()
    PAST_NAMES.add(writer.changes, rows)
    return rows


def _preferred_past_names(writer: Writer, past_names: pl.LazyFrame) -> pl.DataFrame:
    """Choose one row of names (family, shade and name) for each photo colour, from `past_names`.

    Older versions of `dyelot calibrate` renamed colours, so a colour may have several rows. The
    latest row of the first of these kinds is chosen:

    - Names from the calibration that is still in force, if there is one.
    - Names that came from no calibration.
    - Names from any other calibration.
    """
    active_calibration = old_calibration(writer)
    calibration = pl.col("calibration")
    preference = (
        calibration.ne_missing(active_calibration.number if active_calibration else None),
        calibration.is_not_null(),
        -pl.col("run"),
    )
    return past_names.sort(preference).unique(_COLOUR_ID, keep="first").collect()


def describe_lost_calibration_names(writer: Writer) -> list[str]:
    """Return a note if the colour names from an old `dyelot calibrate` run apply but are lost."""
    calibration = old_calibration(writer)
    if calibration is None or uses_labels(writer):
        return []
    names = PAST_NAMES.scan(writer.changes).filter(calibration=calibration.number)
    if names.head(1).collect().height:
        return []
    return [
        "LOST: the names that an old calibration gave to the items' colours could not be "
        "recovered. They came from `dyelot calibrate` in an earlier version of dyelot. Run "
        "`dyelot catalogue` again to name the colours afresh."
    ]
