"""A store of each released format opens whole, and its private rows still give its tables."""

import json
import shutil
from pathlib import Path

import pytest

import dyelot
from dyelot.loads.running import republish
from dyelot.store.layout import FORMAT
from dyelot.store.writer import open_writer
from tests.running import table, trends

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_released_store_opens_whole(tmp_path, number):
    shutil.unpack_archive(FIXTURES / f"format-{number}.zip", tmp_path)
    store, counts = tmp_path / "store", json.loads((tmp_path / "rows.json").read_text())
    before = {name: dyelot.Store(store)[name].collect() for name in counts}
    assert {name: rows.height for name, rows in before.items()} == counts
    assert all(counts.values())
    for name in ("items", "palettes", "listings", "images", "skus", "sales"):
        shutil.rmtree(store / name)
    with open_writer(store) as writer, writer.run("republish"):
        republish(writer, writer.runs)
    trends(store)
    # Which periods count as whole is a judgement, which these tables follow.
    for name in counts.keys() - {"runs", "outlook", "shade_outlook", "forecasts", "combinations"}:
        kept = [
            c for c, kind in before[name].schema.items() if not kind.is_float() and c != "partial"
        ]
        assert table(store, name).select(kept).rows() == before[name].select(kept).rows(), name
