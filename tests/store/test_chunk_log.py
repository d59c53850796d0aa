"""Tests that the chunk log stores each day once, and returns every export unchanged."""

import datetime as dt

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from dyelot.retail.stock.export_log import STOCK_LOG, add_export
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.writer import open_writer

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
