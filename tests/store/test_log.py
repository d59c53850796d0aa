from dataclasses import replace

import polars as pl
import pytest

from dyelot import InputError
from dyelot.store.log import Log
from dyelot.store.writer import open_writer

FIRST = Log("notes", {"text": pl.String(), "photo": pl.Struct({"key": pl.Int64()})})
ROW = {"text": ["a"], "photo": [{"key": 1}]}


@pytest.fixture
def changes(store):
    with open_writer(store) as writer:
        FIRST.add(writer.changes, pl.DataFrame(ROW))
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


def test_old_versions_are_upgraded_and_later_ones_refused(changes):
    second = Log("notes", {"word": pl.String()}, (lambda rows: rows.rename({"text": "word"}),))
    second.add(changes, pl.DataFrame({"word": ["b"]}))
    shout = lambda rows: rows.with_columns(pl.col("word").str.to_uppercase())  # noqa: E731
    third = replace(second, upgrades=(*second.upgrades, shout))
    assert sorted(third.scan(changes).collect()["word"]) == ["A", "B"]
    with pytest.raises(InputError, match="a later dyelot"):
        FIRST.scan(changes)


def test_a_batch_that_no_commit_lists_does_not_count(changes):
    """As when an old backup is unpacked over the store."""
    (batch,) = (changes.layout.private / "notes").iterdir()
    batch.with_name(f"{'0' * 32}.v1.parquet").write_bytes(batch.read_bytes())
    assert FIRST.scan(changes).collect().height == 1
