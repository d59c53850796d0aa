"""What a store holds, and what failed."""

from typing import Any

import polars as pl

from dyelot.store.snapshot import Store


def store_status(store: Store) -> dict[str, Any]:
    """Describe a store in plain values, as `dyelot status --json` prints them."""
    images, runs = store.images, store.runs.collect()
    loads = runs.filter(pl.col("status") == "completed").drop_nulls("name")
    return {
        "store": str(store.path.absolute()),
        "tables": {name: store[name].select(pl.len()).collect().item() for name in store.tables},
        "families": _counts(store.items, pl.col("family").fill_null("unassigned")),
        "failures": _counts(images, pl.col("reason")),
        "flags": _counts(images, pl.col("flags").explode()),
        "feeds": loads.group_by("kind", "name")
        .agg(newest_date=pl.col("date").max(), last_loaded=pl.col("finished").max())
        .sort("kind", "name")
        .to_dicts(),
        "runs": runs.tail(10).reverse().to_dicts(),
    }


def _counts(rows: pl.LazyFrame, values: pl.Expr) -> dict[str, int]:
    counts = rows.select(value=values).drop_nulls().group_by("value").len()
    return dict(counts.sort("len", "value", descending=[True, False]).collect().rows())
