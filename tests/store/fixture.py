"""The stores that `make_fixture` made, and what it means for one to be whole."""

import shutil
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from dyelot import Store

FIXTURES = Path(__file__).parent / "fixtures"


def unpacked(number, folder):
    shutil.unpack_archive(FIXTURES / f"format-{number}.zip", folder)
    return folder / "store"


def published(store):
    """Read every table without dyelot."""
    folders = (path for path in store.iterdir() if path.is_dir() and path.name != "_private")
    return {
        folder.name: pl.read_parquet(sorted(folder.iterdir()), glob=False) for folder in folders
    }


def assert_whole(store, tables):
    """Every value is still there. Floats may differ only as sums in another order do."""
    snapshot = Store(store)
    for name, rows in tables.items():
        found = snapshot[name].select(rows.columns).collect()
        if name == "runs":  # later runs follow, and the trends' settings have left `source`
            found, rows = found.head(rows.height).drop("source"), rows.drop("source")
        order = [column for column, kind in rows.schema.items() if not kind.is_nested()]
        order.sort(key=lambda column: rows.schema[column].is_float())
        assert_frame_equal(found.sort(order), rows.sort(order), rel_tol=1e-12, abs_tol=1e-12)
