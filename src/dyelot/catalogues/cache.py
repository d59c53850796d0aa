"""Finished work on photos, kept so that none is done twice.

`colours` holds results by key, a hash of a photo's content and the recipe. `sightings` says
which key stood at which location under which stamp, so that an unchanged file is not even read.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

import numpy as np
import polars as pl

from dyelot.catalogues.measure import Outcome
from dyelot.files import is_url
from dyelot.store.log import Log
from dyelot.store.transaction import Transaction

COLOURS = {
    "key": pl.Binary(),
    "rank": pl.UInt8(),
    "reason": pl.String(),  # a failed photo has one row, null after `detail`
    "detail": pl.String(),
    "flags": pl.String(),
    "multicolour": pl.Boolean(),
    "main": pl.Boolean(),
    "share": pl.Float64(),
    "hex": pl.String(),
    **dict.fromkeys(("lab_l", "lab_a", "lab_b"), pl.Float64()),
    **dict.fromkeys(("family", "shade", "name"), pl.String()),
    "evidence": pl.Binary(),
}
_SIGHTINGS = {
    "location": pl.String(),
    "stamp": pl.String(),
    "recipe": pl.String(),
    "key": pl.Binary(),
    "run": pl.Int32(),
}
OUTCOMES = {
    "location": pl.String(),
    "key": pl.Binary(),
    "reason": pl.String(),
    "detail": pl.String(),
    "computed": pl.Boolean(),
}


def local_path(location: str) -> str:
    """Return the path that a location names, which may be a `file:` URL."""
    if location.startswith("file://"):
        return os.fsdecode(unquote_to_bytes(urlsplit(location).path))
    return location


def _stamp(location: str) -> str | None:
    """Describe a local file's state. Unlike its `mtime`, no program can set back its `ctime`."""
    try:
        path = local_path(location)
        found = None if is_url(path) else os.stat(path)
    except (OSError, ValueError):
        return None
    return found and f"{found.st_size} {found.st_mtime_ns:x} {found.st_ctime_ns:x}"


def colour_log(changes: Transaction) -> Log:
    """Open the results by key. A result may stand there more than once."""
    return Log(changes, "colours", COLOURS)


@dataclass(frozen=True)
class Plan:
    """A run's distinct photos, parted by whether there is work to do."""

    reused: pl.DataFrame
    """In the shape of `OUTCOMES`."""
    pending: pl.DataFrame
    """`location` and `stamp`."""


class PhotoCache:
    """One run's view of the finished work."""

    def __init__(self, changes: Transaction, recipe: str, run: int) -> None:
        self._changes, self.recipe, self._run = changes, recipe, run
        self._colours = colour_log(changes)
        self._sightings = Log(changes, "sightings", _SIGHTINGS)

    def plan(self, locations: pl.Series) -> Plan:
        """Look each photo up by its location and stamp."""
        photos = locations.unique(maintain_order=True).to_frame("location")
        stamps = [
            pl.Series(
                [_stamp(location) for location in part["location"].to_list()], dtype=pl.String
            )
            for part in photos.iter_slices(50_000)
        ]
        photos = photos.with_columns(stamp=pl.concat([pl.Series(dtype=pl.String), *stamps]))
        seen = self._sightings.scan().filter(recipe=self.recipe).select("location", "stamp", "key")
        found = (
            photos.lazy()
            .join(seen, on=["location", "stamp"], how="left", maintain_order="left")
            .unique("location", maintain_order=True)
            .collect()
        )
        reused = found.drop_nulls("key").with_columns(reason=None, detail=None, computed=False)
        return Plan(
            reused.select(pl.col(name).cast(kind) for name, kind in OUTCOMES.items()),
            found.filter(pl.col("key").is_null()).drop("key"),
        )

    def write_known(self) -> Path:
        """Save the keys that have a result, for workers to recognise moved or touched photos."""
        keys = self._colours.scan().filter(rank=1).select(pl.col("key").sort()).collect()["key"]
        path = self._changes.scratch().with_suffix(".npy")
        np.save(path, np.array(keys.to_list(), dtype="S16"))
        return path

    def keep(
        self, photos: Sequence[tuple[str, str | None]], outcomes: Sequence[Outcome]
    ) -> pl.DataFrame:
        """Store the outcomes of photos, given as (location, stamp). Returns them as `OUTCOMES`."""
        rows = [row for outcome in outcomes for row in outcome.colours]
        if rows:  # first, so that no sighting ever names a key without a result
            self._colours.keep(pl.DataFrame(list(zip(*rows, strict=True)), COLOURS, orient="col"))
        locations, stamps = zip(*photos, strict=True)
        keys, reasons, details, colours = zip(*outcomes, strict=True)
        columns = [locations, keys, reasons, details, [bool(found) for found in colours]]
        frame = pl.DataFrame(columns, OUTCOMES, orient="col")
        sighted = frame.with_columns(
            stamp=pl.Series(stamps, dtype=pl.String), recipe=pl.lit(self.recipe), run=self._run
        ).drop_nulls(["key", "stamp"])
        if sighted.height:
            self._sightings.keep(sighted)
        return frame

    def with_reasons(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        """Fill in why photos failed, where that is stored with their key."""
        failed = self._colours.scan().drop_nulls("reason").select("key", "reason", "detail")
        return outcomes.update(failed.unique("key").collect(), on="key")

    def compact(self) -> None:
        """Merge small batches, and forget sightings that later ones have outdated."""
        self._colours.compact()
        self._sightings.compact(
            lambda rows: rows.filter(
                pl.col("run") == pl.col("run").max().over("location", "recipe"),
                # Exports in dated folders show the same photo at a new location every night.
                pl.col("run").rank("dense", descending=True).over("key") <= 3,
            )
        )
