"""Unpack the saved stores that `make_fixture` made, and check that a store has kept its data."""

import shutil
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from dyelot import Store

FIXTURES = Path(__file__).parent / "fixtures"


def unpack_fixture(number, folder):
    """Unpack the saved store `format-{number}.zip` into `folder`, and return the store's path."""
    shutil.unpack_archive(FIXTURES / f"format-{number}.zip", folder)
    return folder / "store"


def read_tables(store):
    """Return every public table of a store by name, read with Polars alone."""
    folders = (path for path in store.iterdir() if path.is_dir() and path.name != "_private")
    return {
        folder.name: pl.read_parquet(sorted(folder.iterdir()), glob=False) for folder in folders
    }


def assert_tables_match(store, tables):
    """Assert that a store's tables have the same values as `tables`, in any order of rows.

    Extra columns and later runs are allowed. Floats may differ by the rounding error of summing in
    another order.
    """
    snapshot = Store(store)
    for name, expected in tables.items():
        actual = snapshot[name].select(expected.columns).collect()
        if name == "runs":
            # Later runs are appended, and a migration moves the trends' settings out of `source`.
            actual, expected = actual.head(expected.height).drop("source"), expected.drop("source")
        sort_columns = [
            column for column, dtype in expected.schema.items() if not dtype.is_nested()
        ]
        sort_columns.sort(key=lambda column: expected.schema[column].is_float())
        assert_frame_equal(
            actual.sort(sort_columns), expected.sort(sort_columns), rel_tol=1e-12, abs_tol=1e-12
        )
