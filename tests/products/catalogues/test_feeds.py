"""Feeds that use the same ids or SKUs do not corrupt each other's items."""

import shutil
from itertools import permutations

import pytest

from dyelot import InputError, Settings
from dyelot.pipeline.jobs.repair import repair
from tests.pictures import saved, shirt
from tests.running import families, load, reduce, sell, table, tables, trends, write

COLOURS = {"blue": (30, 70, 180), "red": (200, 30, 30)}
TEE, SCARF = "tee,1001,Dock tee,blue.png", "scarf,1001,Wool scarf,red.png"


@pytest.fixture
def load_rows(tmp_path, store):
    """Return a function that loads CSV rows of id, SKU, title and image as a feed's listing."""
    for name, colour in COLOURS.items():
        (tmp_path / f"{name}.png").write_bytes(saved(shirt(colour)))

    def load_rows(feed, *rows, into=store, **options):
        source = write(tmp_path / "list.csv", "\n".join(["id,sku,title,image", *rows]))
        return load(source, into, feed=feed, **options)

    return load_rows


def load_sale(store, feed, units, sku="1001"):
    """Load one sales line into a feed."""
    text = f"Order ID,Date,SKU,Quantity\n{feed},2024-01-01,{sku},{units}\n"
    return sell(write(store.parent / f"{feed}.csv", text), store, feed=feed)


def units_by_family(store):
    """Return the units sold in each colour family."""
    trends(store)
    return dict(table(store, "trends").select("family", "units").rows())


def test_a_sku_of_two_feeds_matches_sales_only_within_each_feed(load_rows, store):
    load_rows("a", TEE)
    assert "'1001'" in load_rows("b", SCARF, date=2).notes[-1]
    load_sale(store, "a", 3)
    load_sale(store, "b", 5)
    assert "two items" in " ".join(load_sale(store, "till", 7).notes)
    load_sale(store, "sheet", 11, sku="01001")
    assert units_by_family(store) == {"blue": 3, "red": 5, "unmatched": 18}
    assert sorted(table(store, "skus")["sku"]) == ["scarf", "tee"]


def test_feed_skus_are_the_same_in_any_load_order_and_after_repair(load_rows, tmp_path):
    loads = [("a", 1, "old,1001,Old tee,red.png"), ("a", 3, TEE), ("b", 2, SCARF)]
    expected = [("a", "1001", "tee"), ("b", "1001", "scarf")]
    for number, order in enumerate(permutations(loads)):
        store = tmp_path / str(number)
        for feed, date, row in order:
            load_rows(feed, row, date=date, into=store)
        assert table(store, "feed_skus").rows() == expected
    before = tables(store, ("skus", "feed_skus"))
    shutil.rmtree(store / "_private/records")
    repair(Settings().override(store=store))
    load_rows("b", SCARF, date=4, into=store)
    assert tables(store, ("skus", "feed_skus")) == before


def test_a_sku_that_moves_in_every_feed_is_not_disputed(load_rows, store):
    for date, row in enumerate((TEE, SCARF), start=1):
        for feed in "ab":
            load_rows(feed, row, date=date)
    assert ("1001", "scarf") in table(store, "skus").rows()
    assert table(store, "feed_skus").is_empty()


def test_a_shared_sku_matches_its_feeds_corrections_and_no_spectrum(load_rows, store, tmp_path):
    load_rows("a", TEE, corrections=write(tmp_path / "c.csv", "item,colour\n1001,green\n"))
    load_rows("b", SCARF, date=2)
    bands = range(400, 701, 10)
    text = f"id,{','.join(map(str, bands))}\n" + "".join(
        f"{1001 + n},{','.join(str(0.8 - n * nm / 9000) for nm in bands)}\n" for n in range(5)
    )
    reduce(write(tmp_path / "lab.csv", text), store)
    assert families(store) == {"tee": "green", "scarf": "red"}


def test_ids_of_other_products_are_refused_until_they_have_a_prefix(load_rows, store):
    load_rows("a", "1001,,Dock tee,blue.png")
    load_rows("nl", "1001,,Hemd,blue.png", confirm=False)
    with pytest.raises(InputError, match=r"'Wool scarf' \(red\).*--id-prefix b/"):
        load_rows("b", "1001,,Wool scarf,red.png", date=2, confirm=False)
    load_rows("b", "1001,,Wool scarf,red.png", date=2, confirm=False, id_prefix="b/")
    assert families(store) == {"1001": "blue", "b/1001": "red"}
    load_sale(store, "a", 3)
    load_sale(store, "b", 5)
    assert units_by_family(store) == {"blue": 3, "red": 5}
