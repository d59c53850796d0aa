"""The store's internal logs about photos: their colours, colour names, locations and thumbnails.

A photo's *key* is the hash of its content, and a *recipe* identifies how the photo was measured.
Each measurement belongs to one key and one recipe. Keys that were created by a migration or a
repair match no photo's content, so their colours are kept but never give a cache hit.
"""

import polars as pl

from dyelot.store.log import Log

PHOTO_ID = ["key", "recipe"]
"""The columns that identify one measurement of a photo."""
_COLOUR_ID_SCHEMA = {"key": pl.Binary(), "recipe": pl.String(), "rank": pl.UInt8()}

COLOURS = Log(
    "colours",
    {
        **_COLOUR_ID_SCHEMA,
        "reason": pl.String(),  # a failed photo has one row, with nulls after `detail`
        "detail": pl.String(),
        "flags": pl.String(),
        "multicolour": pl.Boolean(),
        "share": pl.Float64(),
        "hex": pl.String(),
        "lab_l": pl.Float64(),
        "lab_a": pl.Float64(),
        "lab_b": pl.Float64(),
        "pattern": pl.String(),
        "evidence": pl.Binary(),  # the family classifier's float16 output, in the first row only
        "evidence_version": pl.UInt8(),
    },
    resumable=True,
)
"""The measured palettes, with one row for each colour of each photo.

If two workers measured the same photo, the log keeps the rows of both.
"""

PAST_NAMES = Log(
    "past_names",
    {
        **_COLOUR_ID_SCHEMA,
        "model": pl.String(),  # the `naming_version`
        "calibration": pl.Int32(),  # the calibration's run number, if one gave the name
        "run": pl.Int32(),
        "family": pl.String(),
        "shade": pl.String(),
        "name": pl.String(),
        "main": pl.Boolean(),  # whether this is the photo's main colour, which gives its family
        "confidence": pl.Float64(),
        # Only a repair sets these two columns, because its names may have come from a label.
        "photo_family": pl.String(),
        "colour_source": pl.String(),
    },
    resumable=True,
)
"""The names that each version of the naming model has given to each photo colour.

This cache means that no model names a photo twice. It also lets a colour keep its name when a later
model lacks the inputs to name it.
"""

PHOTO_LOCATIONS = Log(
    "sightings",
    {
        "location": pl.String(),
        "stamp": pl.String(),
        "key": pl.Binary(),
        "run": pl.Int32(),
        "checked": pl.Date(),  # the date of the run that checked the location
        "fresh_days": pl.Int32(),
    },
    resumable=True,
)
"""The content key that each path or URL had at a given stamp, such as a file's times or an ETag.

A photo whose stamp has not changed need not be read again.
"""

THUMBNAILS = Log("thumbnails", {"key": pl.Binary(), "jpeg": pl.Binary()}, resumable=True)
"""JPEG thumbnails by content key, for the photos that a report has shown.

Every photo with a secret URL also has a thumbnail, because its URL is not stored for later use.
"""


def has_key_of(photos: pl.DataFrame) -> pl.Expr:
    """Return an approximate filter for the rows of a log that belong to any of `photos`.

    Rows are matched on `key`, a photo's content hash. The filter compares shorter hashes of the
    keys, so a few other rows may pass. Applied while the log is scanned, it makes the exact join
    that must follow cheap.
    """
    return pl.col("key").hash().is_in(photos["key"].hash().implode())
