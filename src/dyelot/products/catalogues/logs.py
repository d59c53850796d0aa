"""What the store keeps of photos.

A photo's *key* is the hash of its content, and a measurement belongs to a key and a recipe. Keys
that a migration or a repair brought in match no content: their colours stay, but are never reused.
"""

import polars as pl

from dyelot.store.log import Log

PHOTO_ID = ["key", "recipe"]
_COLOUR_ID = {"key": pl.Binary(), "recipe": pl.String(), "rank": pl.UInt8()}

COLOURS = Log(
    "colours",
    {
        **_COLOUR_ID,
        "reason": pl.String(),  # a failed photo has one row, null after `detail`
        "detail": pl.String(),
        "flags": pl.String(),
        "multicolour": pl.Boolean(),
        "share": pl.Float64(),
        "hex": pl.String(),
        "lab_l": pl.Float64(),
        "lab_a": pl.Float64(),
        "lab_b": pl.Float64(),
        "pattern": pl.String(),
        "evidence": pl.Binary(),  # in the first row: what the family network saw, as float16
        "evidence_version": pl.UInt8(),
    },
    resumable=True,
)
"""What was measured, a row a colour. Two workers may have measured a photo, and both rows stand."""

PAST_NAMES = Log(
    "past_names",
    {
        **_COLOUR_ID,
        "model": pl.String(),  # the `naming_version`
        "calibration": pl.Int32(),  # its run, if a calibration gave the name
        "run": pl.Int32(),
        "family": pl.String(),
        "shade": pl.String(),
        "name": pl.String(),
        "main": pl.Boolean(),  # whether this colour names the photo
        "confidence": pl.Float64(),
        # Only a repair gives these, whose names may have come from a label.
        "photo_family": pl.String(),
        "colour_source": pl.String(),
    },
    resumable=True,
)
"""What each model has called each colour. So no model names a photo twice, and a colour that a
later model lacks the inputs for keeps its name."""

PHOTO_LOCATIONS = Log(
    "sightings",
    {
        "location": pl.String(),
        "stamp": pl.String(),
        "key": pl.Binary(),
        "run": pl.Int32(),
        "checked": pl.Date(),  # the date of that run
        "fresh_days": pl.Int32(),
    },
    resumable=True,
)
"""Which key stood where in which state, so that an unchanged file is not even read."""

THUMBNAILS = Log("thumbnails", {"key": pl.Binary(), "jpeg": pl.Binary()}, resumable=True)
"""Of the photos that a report has shown, and of all whose URLs are secret and so not kept."""


def has_key_of(photos: pl.DataFrame) -> pl.Expr:
    """Narrow a log to about these photos, as it is read. That makes the join that follows cheap."""
    return pl.col("key").hash().is_in(photos["key"].hash().implode())
