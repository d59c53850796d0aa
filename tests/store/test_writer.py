"""Tests of writing to a store: snapshots, locking, and commits that fail part of the way."""

import errno
import itertools
import os
import shutil

import duckdb
import polars as pl
import pytest

from dyelot import DyelotError, InputError, Store
from dyelot.errors import StoreBusyError
from dyelot.store.schemas import SCHEMAS
from dyelot.store.writer import Writer, open_writer
from tests.pictures import BLUE, RED, write_shirts
from tests.running import families, load, table, tables


def test_polars_and_duckdb_can_read_every_table(tmp_path):
    load(write_shirts(tmp_path / "photos", a=RED), store := tmp_path / "store")
    for name, schema in SCHEMAS.items():
        pattern = f"{store}/{name}/**/*.parquet"
        frame = pl.read_parquet(pattern)
        assert frame.schema == schema
        assert frame.equals(Store(store)[name].collect())
        assert duckdb.sql(f"select count(*) from '{pattern}'").fetchall() == [
            (table(store, name).height,)
        ]


def test_a_snapshot_is_unchanged_by_later_runs(tmp_path, store):
    load(write_shirts(tmp_path / "photos", a=RED), store)
    snapshot = Store(store)
    load(write_shirts(tmp_path / "photos", a=BLUE, b=BLUE), store)
    for _ in range(2):
        assert snapshot.items.join(snapshot.palettes, on="item_id").collect()[
            "family"
        ].to_list() == ["red"]
    assert Store(store).items.collect().height == 2


def test_a_second_writer_is_refused(store):
    with open_writer(store), pytest.raises(StoreBusyError, match="another run"), open_writer(store):
        pass


def test_newer_and_foreign_folders_are_refused(tmp_path, store):
    (tmp_path / "images").mkdir()
    with pytest.raises(InputError, match="holds 'images'"), open_writer(tmp_path):
        pass
    with open_writer(store):
        (store / "dyelot.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99"):
        Store(store)


@pytest.mark.parametrize("crashes", [False, True])
def test_a_full_disk_or_crash_at_any_step_leaves_a_consistent_store(tmp_path, monkeypatch, crashes):
    photos = write_shirts(tmp_path / "photos", a=RED)
    load(photos, original := tmp_path / "first")
    write_shirts(photos, a=BLUE, b=BLUE)
    load(photos, clean := shutil.copytree(original, tmp_path / "clean"), 2)
    for step in itertools.count():
        calls = itertools.count()

        def fail_from_step(real, calls=calls, step=step):
            """Wrap a file operation to report a full disk from call number `step` onwards."""

            def call(*arguments):
                if next(calls) >= step:
                    raise OSError(errno.ENOSPC, "No space left on device")
                return real(*arguments)

            return call

        store = shutil.copytree(original, tmp_path / f"store{step}")
        with monkeypatch.context() as patch:
            patch.setattr(
                os,
                "replace" if crashes else "fsync",
                fail_from_step(os.replace if crashes else os.fsync),
            )
            if crashes:
                patch.setattr(Writer, "_record_failure", lambda *_: None)
            try:
                load(photos, store, 2)
                break
            except DyelotError as error:
                assert "No space left" in str(error)  # noqa: PT017
        assert families(store) in ({"a": "red"}, {"a": "blue", "b": "blue"})
        snapshot = Store(store)
        assert (
            snapshot.items.select("item_id", "hex")
            .collect()
            .equals(snapshot.palettes.select("item_id", "hex").collect())
        )
        load(photos, store, 2)
        assert tables(store) == tables(clean)
        assert "running" not in table(store, "runs")["status"]
    assert step > 10
