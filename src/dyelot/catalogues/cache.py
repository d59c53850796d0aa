"""Finished work on photos, kept so that none is done twice.

`colours` holds results by key, a hash of a photo's content and the recipe. `sightings` says
which key stood at which location under which stamp, so that an unchanged file is not even read.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from dyelot.catalogues.discretion import on_record
from dyelot.catalogues.locations import is_remote, local_path
from dyelot.catalogues.measure import Outcome, PhotoRun, Sighting
from dyelot.settings import PaletteSettings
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


def _stamps(locations: list[str]) -> pl.Series:
    """Describe local files' states. Unlike `mtime`, no program can set back a `ctime`."""
    stamps: list[str | None] = []
    for location in locations:
        try:
            found = os.stat(local_path(location))
            stamps.append(f"{found.st_size} {found.st_mtime_ns:x} {found.st_ctime_ns:x}")
        except (OSError, ValueError):
            stamps.append(None)
    return pl.Series(stamps, dtype=pl.String)


def colour_log(changes: Transaction) -> Log:
    """Open the results by key. A result may stand there more than once."""
    return Log(changes, "colours", COLOURS)


def sighting_log(changes: Transaction) -> Log:
    """Open the record of where each key was seen."""
    return Log(changes, "sightings", _SIGHTINGS)


@dataclass(frozen=True)
class Plan:
    """A run's distinct photos, parted by whether there is work to do."""

    reused: pl.DataFrame
    """In the shape of `OUTCOMES`."""
    pending: pl.DataFrame
    """The fields of `Sighting`."""


class PhotoCache:
    """One run's view of the finished work."""

    def __init__(self, changes: Transaction, recipe: str, run: int) -> None:
        self._changes, self.recipe, self._run = changes, recipe, run
        self._colours = colour_log(changes)
        self._sightings = sighting_log(changes)

    def plan(self, locations: pl.Series) -> Plan:
        """Look each local photo up by its location and stamp. A remote one must be asked for."""
        photos = locations.unique(maintain_order=True).to_frame("location")
        remote, local = (
            photos.filter(is_remote(pl.col("location")) == far) for far in (True, False)
        )
        stamps = [_stamps(part["location"].to_list()) for part in local.iter_slices(50_000)]
        local = local.with_columns(stamp=pl.concat([_stamps([]), *stamps]))
        seen = self._sightings.scan().filter(recipe=self.recipe).drop("recipe")
        found = (
            local.lazy()
            .join(seen.drop("run"), on=["location", "stamp"], how="left", maintain_order="left")
            .unique("location", maintain_order=True)
            .collect()
        )
        reused = found.drop_nulls("key").with_columns(reason=None, detail=None, computed=False)
        pending = found.filter(pl.col("key").is_null()).with_columns(far=False)
        if remote.height:
            last = seen.sort("run").unique("location", keep="last").drop("run")
            recorded = pl.Series([on_record(url) for url in remote["location"].to_list()])
            remote = remote.with_columns(recorded=recorded).join(
                last.collect(),
                left_on="recorded",
                right_on="location",
                how="left",
                maintain_order="left",
            )
            pending = pl.concat([pending, remote.drop("recorded").with_columns(far=True)])
        return Plan(
            reused.select(pl.col(name).cast(kind) for name, kind in OUTCOMES.items()), pending
        )

    def photo_run(self, palette: PaletteSettings) -> PhotoRun:
        """Save the keys that have a result, for workers to recognise moved or touched photos."""
        keys = self._colours.scan().filter(rank=1).select(pl.col("key").sort()).collect()["key"]
        path = self._changes.scratch().with_suffix(".npy")
        np.save(path, np.array(keys.to_list(), dtype="S16"))
        return PhotoRun(palette, self.recipe, path)

    def keep(self, done: Sequence[tuple[Sighting, Outcome]]) -> pl.DataFrame:
        """Store what became of some photos. Returns them as `OUTCOMES`."""
        rows = [row for _, outcome in done for row in outcome.colours]
        if rows:  # first, so that no sighting ever names a key without a result
            self._colours.keep(pl.DataFrame(list(zip(*rows, strict=True)), COLOURS, orient="col"))
        sighted = [
            (on_record(location), stamp, self.recipe, outcome.key, self._run)
            for (location, _, stamp, before), outcome in done
            if stamp is not None and outcome.key not in (None, before)
        ]
        if sighted:
            self._sightings.keep(
                pl.DataFrame(list(zip(*sighted, strict=True)), _SIGHTINGS, orient="col")
            )
        outcomes = [
            (photo.location, *outcome[:3], bool(outcome.colours)) for photo, outcome in done
        ]
        return pl.DataFrame(list(zip(*outcomes, strict=True)), OUTCOMES, orient="col")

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
