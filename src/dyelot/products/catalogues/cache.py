"""The cache of photo measurements, which keeps any photo from being measured twice.

A photo's *key* is the hash of its content. Its *stamp* shows whether it has changed without
reading it: a local file's size and times, or a remote file's validator, such as an ETag. A *recipe*
is the hash of the algorithm and settings with which a photo is measured.
"""

import datetime as dt
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from dyelot.colour.naming.version import EVIDENCE_VERSION, naming_version
from dyelot.products.catalogues.freshness import MAX_FRESH_DAYS, can_skip_request
from dyelot.products.catalogues.locations import is_remote, local_path
from dyelot.products.catalogues.logs import (
    COLOURS,
    PAST_NAMES,
    PHOTO_LOCATIONS,
    THUMBNAILS,
    has_key_of,
)
from dyelot.products.catalogues.measure import (
    KEY_BYTES,
    ColourRow,
    MeasureOptions,
    PhotoLocation,
    PhotoOutcome,
)
from dyelot.products.catalogues.redaction import storable_url
from dyelot.settings import PaletteSettings
from dyelot.store.schemas import Schema, conform
from dyelot.store.shards import distinct_rows, repeated_hashes
from dyelot.store.transaction import Transaction

OUTCOME_SCHEMA = {
    "location": pl.String(),
    "key": pl.Binary(),
    "reason": pl.String(),  # why the photo failed, if it did
    "detail": pl.String(),
    "computed": pl.Boolean(),  # whether this run measured the photo, rather than reusing a result
}
_COLOUR_ROW_SCHEMA = {
    name: {**COLOURS.schema, **PAST_NAMES.schema}[name] for name in ColourRow._fields
}
_STAT_BATCH_SIZE = 50_000  # paths
_LOOKUP_BATCH_SIZE = 1_000_000  # locations, for each of which the logs are scanned once
# Exports in dated folders show the same photo at a new location every night. So a photo's
# locations are remembered for only this many of the runs that recorded one.
_MAX_RUNS_PER_KEY = 3


@dataclass(frozen=True)
class CacheLookup:
    """A run's distinct photos, split into cache hits and photos that still need work."""

    reused: pl.DataFrame
    """The cache hits, with the columns of `OUTCOME_SCHEMA`."""
    pending: pl.DataFrame
    """The photos to read or download, with a column for each field of `PhotoLocation`."""


class PhotoCache:
    """Looks up and saves photo measurements in the store's logs, for one run and one recipe.

    A recipe is the hash of the algorithm and the palette settings with which photos are measured.
    """

    def __init__(self, changes: Transaction, recipe: str, run: int, day: dt.date) -> None:
        """Open the photo cache for a run. `recipe` is the hash of the run's palette settings."""
        self.recipe = recipe
        self._changes = changes
        self._run = run
        self._day = day

    def _measured_keys(self) -> pl.LazyFrame:
        """Return the content hashes of the photos that were measured under this run's recipe."""
        return COLOURS.scan(self._changes).filter(rank=1, recipe=self.recipe).select("key")

    @cached_property
    def _thumbnail_keys(self) -> pl.Series:
        """The content hashes of the photos that have a stored thumbnail."""
        return THUMBNAILS.scan(self._changes).select("key").collect()["key"]

    def look_up(self, photos: pl.LazyFrame, *, refresh: bool = False) -> CacheLookup:
        """Split the photos' distinct locations into cache hits and photos to read or download.

        A local photo is a hit if its location and `stamp` (size and times) are in the cache. A
        remote photo is a hit only while its host's caching headers say that it is fresh. With
        `refresh`, every remote photo is requested again.

        In the result, `key` is a photo's content hash, and `secret` marks a URL with credentials.
        """
        locations = distinct_rows(photos.select("location").collect(), "location")
        starts = range(0, max(locations.height, 1), _LOOKUP_BATCH_SIZE)
        found = [self._look_up(locations.slice(n, _LOOKUP_BATCH_SIZE), refresh) for n in starts]
        return CacheLookup(
            pl.concat(batch.reused for batch in found),
            pl.concat((batch.pending for batch in found), how="diagonal"),
        )

    def _look_up(self, photos: pl.DataFrame, refresh: bool) -> CacheLookup:
        """Look up one batch of distinct locations."""
        photos = photos.with_columns(is_remote=is_remote(pl.col("location")))
        urls = [storable_url(url) for url in photos.filter("is_remote")["location"].to_list()]
        stored_urls = pl.Series(urls, dtype=pl.String)
        wanted = pl.concat([photos["location"].hash(), stored_urls.hash()])
        is_wanted = pl.col("location").hash().is_in(wanted.implode())
        seen = PHOTO_LOCATIONS.scan(self._changes).filter(is_wanted).collect()
        # A known location is of use only if its photo was measured with this run's settings.
        measured = self._measured_keys().filter(has_key_of(seen))
        cached = seen.lazy().join(measured, on="key", how="semi").collect().lazy()
        local = _look_up_local(photos.filter(is_remote=False), cached)
        reused = local.drop_nulls("key").select("location", "key")
        pending = local.filter(pl.col("key").is_null()).with_columns(secret=False)
        if photos["is_remote"].any():
            remote = photos.filter("is_remote").with_columns(stored_url=stored_urls)
            remote = _look_up_remote(remote, cached, self._thumbnail_keys)
            is_hit = can_skip_request(self._day) & pl.col("stamp").is_not_null() & (not refresh)
            reused = pl.concat([reused, remote.filter(is_hit).select("location", "key")])
            pending = pl.concat([pending, remote.filter(~is_hit)], how="diagonal")
        reused = reused.with_columns(reason=None, detail=None, computed=False)
        return CacheLookup(conform(OUTCOME_SCHEMA, reused).collect(), pending)

    def worker_options(self, palette: PaletteSettings) -> MeasureOptions:
        """Return the options for worker processes, with files that list the cached content hashes.

        A worker uses the files to skip a photo that was moved or touched but has the same content.
        """
        return MeasureOptions(
            palette,
            self._save_keys(self._measured_keys().collect()["key"]),
            self._save_keys(self._thumbnail_keys),
        )

    def _save_keys(self, keys: pl.Series) -> Path:
        """Write content hashes, sorted, to a scratch `.npy` file for `KeySet`. Returns its path."""
        path = self._changes.scratch_path().with_suffix(".npy")
        key_bytes = keys.sort().bin.reinterpret(dtype=pl.Array(pl.UInt8, KEY_BYTES)).to_numpy()
        np.save(path, key_bytes.ravel().view(f"S{KEY_BYTES}"))
        return path

    def save(self, results: Sequence[tuple[PhotoLocation, PhotoOutcome]]) -> pl.DataFrame:
        """Save the colours, thumbnails and locations of processed photos in the cache.

        `results` pairs each photo's path or URL with the outcome of measuring it. The rows are
        written at once, so they survive if the run later fails. Returns one row for each photo: its
        location, its content hash, why it failed if it did, and whether this run measured it.
        """
        if colour_rows := [row for _, outcome in results for row in outcome.colours]:
            self._save_colours(_frame_from_rows(colour_rows, _COLOUR_ROW_SCHEMA))
        thumbnails = [
            (outcome.key, outcome.thumbnail) for _, outcome in results if outcome.thumbnail
        ]
        if thumbnails:
            THUMBNAILS.add_immediately(
                self._changes, _frame_from_rows(thumbnails, THUMBNAILS.schema)
            )
        # A location's stamp (such as an ETag) tells later runs whether the photo has changed. Save
        # it with the content hash, `outcome.key`, unless the cache's row is up to date.
        new_locations = [
            (
                storable_url(photo.location),
                photo.stamp,
                outcome.key,
                self._run,
                self._day,
                photo.fresh_days,
            )
            for photo, outcome in results
            if photo.stamp is not None and outcome.key not in (None, photo.key)
        ]
        if new_locations:
            PHOTO_LOCATIONS.add_immediately(
                self._changes, _frame_from_rows(new_locations, PHOTO_LOCATIONS.schema)
            )
        outcomes = [
            (photo.location, outcome.key, outcome.reason, outcome.detail, bool(outcome.colours))
            for photo, outcome in results
        ]
        return _frame_from_rows(outcomes, OUTCOME_SCHEMA)

    def _save_colours(self, rows: pl.DataFrame) -> None:
        """Write photos' palette colours to the log `COLOURS`, and their names to `PAST_NAMES`.

        Each row records what produced it: the hash of the palette settings (`recipe`), and the
        versions of the colour family classifier (`evidence_version`) and of the naming `model`.
        """
        rows = rows.with_columns(
            recipe=pl.lit(self.recipe),
            evidence_version=EVIDENCE_VERSION,
            model=pl.lit(naming_version()),
            run=self._run,
        )
        COLOURS.add_immediately(self._changes, rows)
        names = conform(PAST_NAMES.schema, rows.drop_nulls("family"), pad=True)
        PAST_NAMES.add_immediately(self._changes, names.collect())

    def with_cached_failures(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        """Fill in `reason` and `detail` for the photos whose cached result is a failure."""
        failed = COLOURS.scan(self._changes).drop_nulls("reason").filter(recipe=self.recipe)
        reasons = failed.select("key", "reason", "detail").unique("key").collect()
        return outcomes.update(reasons, on="key") if reasons.height else outcomes

    def compact(self) -> None:
        """Merge the small files of the cache's logs, and drop outdated photo locations.

        Each location (a path or URL) keeps only its newest row. A location is dropped altogether if
        several later runs have found the same photo elsewhere. The exception is a cacheable URL
        that was checked recently.
        """
        run = pl.col("run")
        recently_checked = (pl.col("fresh_days") > 0) & (
            pl.col("checked") > self._day - dt.timedelta(2 * MAX_FRESH_DAYS)
        )
        COLOURS.compact(self._changes)
        PAST_NAMES.compact(self._changes)
        THUMBNAILS.compact(self._changes)
        is_current = (run == run.max().over("location")) & (
            (run.rank("dense", descending=True).over("key") <= _MAX_RUNS_PER_KEY) | recently_checked
        )

        def prune(rows: pl.LazyFrame) -> pl.LazyFrame:
            """Only rows that share a location or a key can be outdated, so only they are loaded."""
            is_shared = pl.any_horizontal(
                pl.col(name).hash().is_in(repeated_hashes(rows, name).implode())
                for name in ("location", "key")
            )
            current = rows.filter(is_shared).collect().filter(is_current)
            return pl.concat([rows.filter(~is_shared), current.lazy()])

        PHOTO_LOCATIONS.compact(self._changes, prune)


def _frame_from_rows(rows: Sequence[tuple[object, ...]], schema: Schema) -> pl.DataFrame:
    """Build a data frame from row tuples.

    The rows are transposed first, since Polars builds a frame from columns several times as fast.
    """
    return pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")


def _look_up_local(photos: pl.DataFrame, cached: pl.LazyFrame) -> pl.DataFrame:
    """Look up local photos in the cache, and add the columns `stamp` and `key`.

    `stamp` is the file's current size and times. `key` is its cached content hash, or null if the
    file is new or has changed.
    """
    stamps = pl.Series(dtype=pl.String)
    for batch in photos.iter_slices(_STAT_BATCH_SIZE):
        paths = batch["location"].to_list()
        if batch["location"].str.contains(r"^file://|[^[:ascii:]]").any():
            paths = [local_path(location) for location in paths]
        stamps.append(pl.Series([_file_stamp(path) for path in paths], dtype=pl.String))
    return (
        photos.lazy()
        .with_columns(stamp=stamps)
        .join(cached.drop("run"), on=["location", "stamp"], how="left", maintain_order="left")
        .unique("location", maintain_order=True)
        .collect()
    )


def _file_stamp(path: str) -> str | None:
    """Return a file's size, `mtime` and `ctime` as text, or None if the file cannot be reached.

    The `ctime` is included because a program can set back an `mtime`, but not a `ctime`.
    """
    try:
        stat = os.stat(path)
    except (OSError, ValueError):
        return None
    return f"{stat.st_size} {stat.st_mtime_ns:x} {stat.st_ctime_ns:x}"


def _look_up_remote(
    photos: pl.DataFrame, cached: pl.LazyFrame, thumbnail_keys: pl.Series
) -> pl.DataFrame:
    """Add each URL's latest cache entry, and `secret`, which marks a URL that holds secrets.

    A secret URL is not stored, so its photo's thumbnail cannot be made later. If such a photo has
    no thumbnail, its `stamp` (the cached ETag or other validator) is cleared, which forces a
    download even if the photo is unchanged.
    """
    latest = cached.sort("run").unique("location", keep="last").drop("run").collect()
    needs_no_thumbnail = ~pl.col("secret") | pl.col("key").is_in(thumbnail_keys.implode())
    return (
        photos.join(
            latest, left_on="stored_url", right_on="location", how="left", maintain_order="left"
        )
        .with_columns(secret=pl.col("stored_url") != pl.col("location"))
        .with_columns(stamp=pl.when(needs_no_thumbnail).then("stamp"))
        .drop("stored_url")
    )
