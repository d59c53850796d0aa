"""Finished work on photos, kept so that none is done twice."""

import datetime as dt
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from dyelot.colour.naming.version import EVIDENCE_VERSION, naming_version
from dyelot.products.catalogues.freshness import WEEK, is_trusted
from dyelot.products.catalogues.locations import is_remote, local_path
from dyelot.products.catalogues.logs import COLOURS, PAST_NAMES, PHOTO_LOCATIONS, THUMBNAILS
from dyelot.products.catalogues.measure import (
    KEY_BYTES,
    ColourRow,
    MeasureOptions,
    PhotoLocation,
    PhotoOutcome,
)
from dyelot.products.catalogues.redaction import on_record
from dyelot.settings import PaletteSettings
from dyelot.store.schemas import Schema, conform
from dyelot.store.transaction import Transaction

OUTCOMES = {
    "location": pl.String(),
    "key": pl.Binary(),
    "reason": pl.String(),
    "detail": pl.String(),
    "computed": pl.Boolean(),
}
_COLOUR_ROW = {name: {**COLOURS.schema, **PAST_NAMES.schema}[name] for name in ColourRow._fields}
_STAMPED_AT_ONCE = 50_000
# Exports in dated folders show the same photo at a new location every night.
_NIGHTS_OF_A_KEY = 3


@dataclass(frozen=True)
class Plan:
    """A run's distinct photos, parted by whether there is work to do."""

    reused: pl.DataFrame
    """In the shape of `OUTCOMES`."""
    pending: pl.DataFrame
    """The fields of `PhotoLocation`."""


class PhotoCache:
    """One run's view of the finished work."""

    def __init__(self, changes: Transaction, recipe: str, run: int, day: dt.date) -> None:
        self.recipe = recipe
        self._changes = changes
        self._run = run
        self._day = day

    @cached_property
    def _measured(self) -> pl.DataFrame:
        """The keys that had a result under this recipe when the run began."""
        colours = COLOURS.scan(self._changes)
        return colours.filter(rank=1, recipe=self.recipe).select("key").collect()

    @cached_property
    def _pictured(self) -> pl.Series:
        return THUMBNAILS.scan(self._changes).select("key").collect()["key"]

    def plan(self, locations: pl.Series, *, refresh: bool = False) -> Plan:
        """Look each local photo up by its location and stamp.

        A remote one is asked for, unless its host has vouched for it and there is no `refresh`.
        """
        photos = locations.unique(maintain_order=True).to_frame("location")
        photos = photos.with_columns(is_remote=is_remote(pl.col("location")))
        # A sighting is of use only if this recipe has measured what was seen.
        seen = PHOTO_LOCATIONS.scan(self._changes).join(self._measured.lazy(), on="key", how="semi")
        local = _look_up_local(photos.filter(is_remote=False), seen)
        reused = local.drop_nulls("key").select("location", "key")
        pending = local.filter(pl.col("key").is_null()).with_columns(secret=False)
        if photos["is_remote"].any():
            remote = _look_up_remote(photos.filter("is_remote"), seen, self._pictured)
            is_spared = is_trusted(self._day) & pl.col("stamp").is_not_null() & (not refresh)
            reused = pl.concat([reused, remote.filter(is_spared).select("location", "key")])
            pending = pl.concat([pending, remote.filter(~is_spared)], how="diagonal")
        reused = reused.with_columns(reason=None, detail=None, computed=False)
        return Plan(conform(OUTCOMES, reused).collect(), pending)

    def photo_run(self, palette: PaletteSettings) -> MeasureOptions:
        """Tell workers which keys have a result, so that they know moved or touched photos."""
        return MeasureOptions(
            palette, self._save_keys(self._measured["key"]), self._save_keys(self._pictured)
        )

    def _save_keys(self, keys: pl.Series) -> Path:
        path = self._changes.scratch().with_suffix(".npy")
        letters = keys.sort().bin.reinterpret(dtype=pl.Array(pl.UInt8, KEY_BYTES)).to_numpy()
        np.save(path, np.frombuffer(letters.tobytes(), f"S{KEY_BYTES}"))
        return path

    def keep(self, done: Sequence[tuple[PhotoLocation, PhotoOutcome]]) -> pl.DataFrame:
        """Store what became of some photos. Returns them as `OUTCOMES`."""
        if rows := [row for _, outcome in done for row in outcome.colours]:
            self._keep_colours(_frame(rows, _COLOUR_ROW))
        pictures = [(outcome.key, outcome.thumbnail) for _, outcome in done if outcome.thumbnail]
        if pictures:
            THUMBNAILS.keep(self._changes, _frame(pictures, THUMBNAILS.schema))
        sightings = [
            (
                on_record(photo.location),
                photo.stamp,
                outcome.key,
                self._run,
                self._day,
                photo.fresh_days,
            )
            for photo, outcome in done
            if photo.stamp is not None and outcome.key not in (None, photo.key)
        ]
        if sightings:
            PHOTO_LOCATIONS.keep(self._changes, _frame(sightings, PHOTO_LOCATIONS.schema))
        outcomes = [
            (photo.location, outcome.key, outcome.reason, outcome.detail, bool(outcome.colours))
            for photo, outcome in done
        ]
        return _frame(outcomes, OUTCOMES)

    def _keep_colours(self, rows: pl.DataFrame) -> None:
        rows = rows.with_columns(
            recipe=pl.lit(self.recipe),
            evidence_version=EVIDENCE_VERSION,
            model=pl.lit(naming_version()),
            run=self._run,
        )
        COLOURS.keep(self._changes, rows)
        names = conform(PAST_NAMES.schema, rows.drop_nulls("family"), pad=True)
        PAST_NAMES.keep(self._changes, names.collect())

    def with_reasons(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        """Fill in why photos failed, where that is stored with their key."""
        failed = COLOURS.scan(self._changes).drop_nulls("reason").filter(recipe=self.recipe)
        reasons = failed.select("key", "reason", "detail").unique("key").collect()
        return outcomes.update(reasons, on="key")

    def compact(self) -> None:
        """Merge small batches, and forget sightings that later ones have outdated."""
        run = pl.col("run")
        in_use = (pl.col("fresh_days") > 0) & (
            pl.col("checked") > self._day - dt.timedelta(2 * WEEK)
        )
        COLOURS.compact(self._changes)
        PAST_NAMES.compact(self._changes)
        THUMBNAILS.compact(self._changes)
        PHOTO_LOCATIONS.compact(
            self._changes,
            lambda rows: rows.filter(
                run == run.max().over("location"),
                (run.rank("dense", descending=True).over("key") <= _NIGHTS_OF_A_KEY) | in_use,
            ),
        )


def _frame(rows: Sequence[tuple[object, ...]], schema: Schema) -> pl.DataFrame:
    """Polars builds a frame from columns several times as fast as from rows."""
    return pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")


def _look_up_local(photos: pl.DataFrame, seen: pl.LazyFrame) -> pl.DataFrame:
    stamps = pl.Series(dtype=pl.String)
    for part in photos.iter_slices(_STAMPED_AT_ONCE):
        paths = part["location"].to_list()
        if part["location"].str.contains(r"^file://|[^[:ascii:]]").any():
            paths = [local_path(location) for location in paths]
        stamps.append(pl.Series([_stamp(path) for path in paths], dtype=pl.String))
    return (
        photos.lazy()
        .with_columns(stamp=stamps)
        .join(seen.drop("run"), on=["location", "stamp"], how="left", maintain_order="left")
        .unique("location", maintain_order=True)
        .collect()
    )


def _stamp(path: str) -> str | None:
    """Describe a local file's state. Unlike `mtime`, no program can set back a `ctime`."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return f"{found.st_size} {found.st_mtime_ns:x} {found.st_ctime_ns:x}"


def _look_up_remote(photos: pl.DataFrame, seen: pl.LazyFrame, pictured: pl.Series) -> pl.DataFrame:
    last = seen.sort("run").unique("location", keep="last").drop("run").collect()
    recorded = pl.Series([on_record(url) for url in photos["location"].to_list()])
    # Without a stamp, a photo is downloaded even if it has not changed.
    needs_no_content = ~pl.col("secret") | pl.col("key").is_in(pictured.implode())
    return (
        photos.with_columns(recorded=recorded)
        .join(last, left_on="recorded", right_on="location", how="left", maintain_order="left")
        .with_columns(secret=pl.col("recorded") != pl.col("location"))
        .with_columns(stamp=pl.when(needs_no_content).then("stamp"))
        .drop("recorded")
    )
