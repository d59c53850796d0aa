"""Tests that the chunk log stores each day once, and returns every export unchanged."""

import datetime as dt
import itertools
import shutil
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dyelot import Settings
from dyelot.pipeline.jobs.undo import undo
from dyelot.retail.stock import export_log
from dyelot.retail.stock.export_log import STOCK_LOG, add_export
from dyelot.store import chunk_log
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.writer import open_writer
from tests.running import command, count, day, run_kind, sell, table, tables, write

DAYS = st.dates(dt.date(2024, 1, 1), dt.date(2024, 1, 4))
EXPORTS = st.lists(st.dictionaries(DAYS, st.integers(0, 2), min_size=1), min_size=1, max_size=4)


@given(exports=EXPORTS)
def test_each_distinct_day_is_stored_once_and_every_export_reads_back(tmp_path_factory, exports):
    stored = 0
    with (
        open_writer(tmp_path_factory.mktemp("store")) as writer,
        writer.run("stock", name="a") as run,
    ):
        for file, on_hand in enumerate(exports):
            rows = pl.DataFrame({"date": [*on_hand], "sku": "x", "on_hand": [*on_hand.values()]})
            counts = conform(SCHEMAS["stock"], rows, pad=True).collect()
            stored += add_export(writer, run, file, counts, None)
        assert stored == len({day for export in exports for day in export.items()})
        pointers = STOCK_LOG.active_pointers(writer).with_columns(rank="file").collect()
        for file, on_hand in enumerate(exports):
            rows = STOCK_LOG.scan(writer, pointers.filter(file=file)).collect()
            assert sorted(rows.select("date", "on_hand").rows()) == sorted(on_hand.items())


@pytest.mark.parametrize("kind", ["sales", "stock"])
def test_merging_small_batches_changes_no_table_even_after_an_undo(kind, tmp_path, monkeypatch):
    def nightly_loads(store):
        """Load two feeds whose exports also correct the day before, and undo one early load."""
        for night, feed in itertools.product(range(24, 36), "ab"):
            lines = [
                f"{day(night - back)},x{back},{night}{back},o{night - back}" for back in (0, 1)
            ]
            header = "date,sku,quantity,order" if kind == "sales" else "date,sku,on_hand,note"
            source = write(tmp_path / f"{night}.csv", "\n".join([header, *lines, ""]))
            options = {"overlap": "replace"} if kind == "sales" else {}
            run_kind(kind, store, night, None, source=source, feed=feed, **options)
        before = tables(store, [kind])
        undo(table(store, "runs")["run_id"][4], Settings(store=store))
        return before, tables(store, [kind]), len([*store.glob(f"_private/{kind}/batches/*")])

    monkeypatch.setattr(chunk_log, "MAX_UNMERGED_BATCHES", 1000)
    *unmerged, unmerged_files = nightly_loads(tmp_path / "unmerged")
    monkeypatch.setattr(chunk_log, "MAX_UNMERGED_BATCHES", 1)
    *merged, merged_files = nightly_loads(tmp_path / "merged")
    assert merged == unmerged
    assert merged[0] != merged[1]
    assert merged_files <= 16 < unmerged_files


def test_a_batch_of_several_months_is_kept_when_one_month_is_merged(tmp_path, store, monkeypatch):
    def count_on(*dates):
        lines = "".join(f"{date},a,1\n" for date in dates)
        count(write(tmp_path / "stock.csv", "date,sku,on_hand\n" + lines), store)

    with monkeypatch.context() as as_in_release_0_2:
        as_in_release_0_2.setattr(export_log, "STOCK_LOG", replace(STOCK_LOG, by_month=False))
        count_on("2023-12-31", "2024-01-01")
    for night in range(2, 13):
        count_on(day(night))
    count_on("2023-12-30")
    assert table(store, "stock").height == 14


def test_repair_recovers_merged_sales_without_their_pointers_or_table(tmp_path, store):
    runs = [
        sell(write(tmp_path / "sales.csv", f"date,sku\n{day(n)},a\n"), store, date=n)
        for n in range(1, 24)
    ]
    undo(runs[2].run_id, Settings(store=store))
    before = tables(store, ["sales"])
    for _ in range(2):
        for folder in ("sales", "_private/sales/pointers"):
            shutil.rmtree(store / folder)
        assert "LOST" not in command("repair", "--store", store)[1]
        assert tables(store, ["sales"]) == before
