"""What a store holds, what failed, and whether it is whole."""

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
from dyelot.store.lock import layout_of
from dyelot.store.manifest import Manifest
from dyelot.store.older_formats import OlderStore
from dyelot.store.schemas import SCHEMAS
from dyelot.store.snapshot import Store, generation

_RUNS_SHOWN = 10


class _Inspection(NamedTuple):
    format: int
    damage: Damage
    strays: list[str]
    stale: bool


def store_status(folder: str | Path, *, thorough: bool = False) -> dict[str, Any]:
    """Describe a store in plain values, as `dyelot status --json` prints them.

    If `thorough`, every file is read and compared with what was written.
    """
    layout = layout_of(folder)
    found = _inspect(layout, thorough)
    status = {
        "store": str(layout.root),
        "format": found.format,
        "damage": describe_damage(layout, found.damage),
        "strays": found.strays,
        "stale": ["trends", "report"] if found.stale else [],
    }
    if any(name.partition("/")[0] in SCHEMAS for name in found.damage):
        return status  # counts of what is left would mislead
    return status | _contents(Store(folder))


def _inspect(layout: Layout, thorough: bool) -> _Inspection:
    """No lock is held, so what looks like damage may be a commit going by: then look again."""
    while True:
        before = generation(layout)
        manifest = open_manifest(layout)
        if manifest is None:
            raise not_a_store_error(layout)
        found = _inspect_at(layout, manifest, thorough)
        if generation(layout) == before:
            return found


def _inspect_at(layout: Layout, manifest: Manifest, thorough: bool) -> _Inspection:
    if manifest.is_older_format:
        old = OlderStore(layout)
        # Its check is slow, and cannot see through a commit that is under way.
        damage = old.find_damage() if thorough and not read_intent(layout) else {}
        return _Inspection(manifest.format, damage, [], old.has_stale_trends())
    damage = find_damage(layout, manifest, thorough=thorough)
    ours = {*manifest.files, *read_intent(layout)}
    there = (
        layout.relative_name(path) for table in SCHEMAS for path in (layout.root / table).glob("*")
    )
    strays = sorted(name for name in there if name not in ours and not _is_hidden(name))
    return _Inspection(manifest.format, damage, strays, manifest.has_stale_trends())


def _is_hidden(name: str) -> bool:
    return name.rpartition("/")[2].startswith(".")


def _contents(store: Store) -> dict[str, Any]:
    runs = store.runs.collect()
    feeds = (
        runs.filter(status="completed")
        .drop_nulls("name")
        .group_by("kind", "name")
        .agg(newest_date=pl.col("date").max(), last_loaded=pl.col("finished").max())
    )
    return {
        "tables": {name: store[name].select(pl.len()).collect().item() for name in store.tables},
        "families": _counts(store.items, pl.col("family").fill_null("unassigned")),
        "certainty": confidence_counts(store.items),
        "failures": _counts(store.images, pl.col("reason")),
        "flags": _counts(store.images, pl.col("flags").explode()),
        "feeds": feeds.sort("kind", "name").to_dicts(),
        "runs": runs.tail(_RUNS_SHOWN).reverse().to_dicts(),
    }


def _counts(rows: pl.LazyFrame, values: pl.Expr) -> dict[str, int]:
    counts = rows.select(value=values).drop_nulls().group_by("value").len()
    return dict(counts.sort("len", "value", descending=[True, False]).collect().rows())
