"""Tests of append-only logs: schema changes, and which batches are read."""

from dataclasses import replace

import polars as pl
import pytest

from dyelot import InputError
from dyelot.store.log import Log
from dyelot.store.writer import open_writer

VERSION_1 = Log("notes", {"text": pl.String(), "photo": pl.Struct({"key": pl.Int64()})})
ROW = {"text": ["a"], "photo": [{"key": 1}]}


@pytest.fixture
def changes(store):
    """Yield the open transaction of a store whose log has one committed row."""
    with open_writer(store) as writer:
        VERSION_1.add(writer.changes, pl.DataFrame(ROW))
        writer.commit()
        yield writer.changes


def test_old_rows_are_padded_with_new_columns(changes):
    photo = pl.Struct({"key": pl.Int64(), "size": pl.Int64()})
    wider = Log("notes", {"cost": pl.Float64(), "text": pl.String(), "photo": photo})
    for _ in range(9):
        wider.add(changes, pl.DataFrame({"cost": [2], "text": ["b"], "photo": [None]}))
    wider.compact(changes)
    assert len(changes.files(changes.layout.private / "notes")) == 1
    rows = wider.scan(changes).unique().sort("text").collect().rows()
    assert rows == [(None, "a", {"key": 1, "size": None}), (2, "b", None)]


def test_older_batches_are_upgraded_and_newer_batches_are_refused(changes):
    """A batch is one Parquet file of a log, and has its schema version in its name."""
    version_2 = Log("notes", {"word": pl.String()}, (lambda rows: rows.rename({"text": "word"}),))
    version_2.add(changes, pl.DataFrame({"word": ["b"]}))
    to_upper = lambda rows: rows.with_columns(pl.col("word").str.to_uppercase())  # noqa: E731
    version_3 = replace(version_2, upgrades=(*version_2.upgrades, to_upper))
    assert sorted(version_3.scan(changes).collect()["word"]) == ["A", "B"]
    with pytest.raises(InputError, match=r"_private/notes .*newer version"):
        VERSION_1.scan(changes)


def test_a_batch_that_the_manifest_does_not_list_is_ignored(changes):
    """Such a batch appears when an old backup is unpacked over the store."""
    (batch,) = (changes.layout.private / "notes").iterdir()
    batch.with_name(f"{'0' * 32}.v1.parquet").write_bytes(batch.read_bytes())
    assert VERSION_1.scan(changes).collect().height == 1
