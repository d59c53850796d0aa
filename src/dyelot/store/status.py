"""Collect what `dyelot status` shows: a store's contents, failed photos and any damage."""

from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from dyelot.store.confidence import confidence_counts
from dyelot.store.damage import (
    Damage,
    describe_damage,
    find_damage,
    not_a_store_error,
    open_manifest,
)
from dyelot.store.intent import read_intent
from dyelot.store.layout import Layout
from dyelot.store.lock import open_layout
from dyelot.store.manifest import Manifest
from dyelot.store.older_formats import OlderStore
from dyelot.store.schemas import SCHEMAS
from dyelot.store.snapshot import Store, commit_fingerprint

_MAX_RUNS_SHOWN = 10


class _Inspection(NamedTuple):
    """The result of checking a store's files."""

    format: int
    damage: Damage
    problems: list[str]
    """The same damage, in words."""
    strays: list[str]
    """Files in the tables' folders that dyelot did not write, apart from hidden files."""
    has_stale_trends: bool


def store_status(folder: str | Path, *, thorough: bool = False) -> dict[str, Any]:
    """Return a store's status as a dictionary, which `dyelot status --json` prints.

    If `thorough` is set, every file is read and its hash is compared with the manifest. The counts
    of the store's contents are left out if a public table is damaged.
    """
    location, inspection = _inspect(folder, thorough)
    status = {
        "store": location,
        "format": inspection.format,
        "damage": inspection.problems,
        "strays": inspection.strays,  # files in the tables' folders that dyelot did not write
        "stale": ["trends", "report"] if inspection.has_stale_trends else [],
    }
    if any(name.partition("/")[0] in SCHEMAS for name in inspection.damage):
        return status  # counts from damaged tables would be misleading
    return status | _describe_contents(Store(folder))


def _inspect(store: str | Path, thorough: bool) -> tuple[str, _Inspection]:
    """Check a store's files, and check again if a writer committed in the meantime.

    No lock is held, so a commit in progress could otherwise be mistaken for damage. Returns the
    store's location too.
    """
    while True:
        with open_layout(store) as layout:
            before = commit_fingerprint(layout)
            manifest = open_manifest(layout)
            if manifest is None:
                raise not_a_store_error(layout)
            inspection = _inspect_once(layout, manifest, thorough)
            if commit_fingerprint(layout) == before and not layout.is_outdated():
                return layout.location, inspection


def _inspect_once(layout: Layout, manifest: Manifest, thorough: bool) -> _Inspection:
    """Check a store once for damage, files that dyelot did not write, and out-of-date trends."""
    if manifest.is_older_format:
        older_store = OlderStore(layout)
        # Checking an older format is slow, and would report an unfinished commit as damage.
        damage = older_store.find_damage() if thorough and not read_intent(layout) else {}
        return _Inspection(
            manifest.format,
            damage,
            describe_damage(layout, damage),
            [],
            older_store.has_stale_trends(),
        )
    damage = find_damage(layout, manifest, thorough=thorough)
    tracked = {*manifest.files, *read_intent(layout)}
    on_disk = (
        layout.relative_name(path)
        for table in SCHEMAS
        for path in layout.files_in(layout.root / table)
    )
    strays = sorted(name for name in on_disk if name not in tracked and not _is_hidden(name))
    return _Inspection(
        manifest.format,
        damage,
        describe_damage(layout, damage),
        strays,
        manifest.has_stale_trends(),
    )


def _is_hidden(name: str) -> bool:
    return name.rpartition("/")[2].startswith(".")


def _describe_contents(store: Store) -> dict[str, Any]:
    """Return counts of a store's rows, colours and photo problems, its feeds and latest runs."""
    runs = store.runs.collect()
    # A feed is a named series of loads. A run's `date` is the day that its data describes.
    feeds = (
        runs.filter(status="completed")
        .drop_nulls("name")
        .group_by("kind", "name")
        .agg(newest_date=pl.col("date").max(), last_loaded=pl.col("finished").max())
    )
    return {
        "tables": {name: store[name].select(pl.len()).collect().item() for name in store.tables},
        # Items by colour family, and how many of those families may be wrong.
        "families": _value_counts(store.items, pl.col("family").fill_null("unassigned")),
        "certainty": confidence_counts(store.items),
        # Photos by the reason that they could not be used, and by the warnings on them.
        "failures": _value_counts(store.images, pl.col("reason")),
        "flags": _value_counts(store.images, pl.col("flags").explode()),
        "feeds": feeds.sort("kind", "name").to_dicts(),
        "runs": runs.tail(_MAX_RUNS_SHOWN).reverse().to_dicts(),
    }


def _value_counts(rows: pl.LazyFrame, values: pl.Expr) -> dict[str, int]:
    """Return how often each non-null value of an expression occurs, most frequent first."""
    counts = rows.select(value=values).drop_nulls().group_by("value").len()
    return dict(counts.sort("len", "value", descending=[True, False]).collect().rows())
