"""From counts on any days to what could be bought in each week."""

import numpy as np
import polars as pl
import pytest

from dyelot.analysis.calendar.periods import days_since_epoch
from dyelot.analysis.demand.count_table import CountTable
from dyelot.analysis.demand.counts import follow_stock
from dyelot.analysis.demand.in_stock import IN_STOCK, NOT_KNOWN, OUT, SELLS_OUT, stock_states
from dyelot.analysis.demand.life import ALIVE, BORDER, DEAD, LISTED, UNTOLD, lives
from dyelot.analysis.demand.shop import gather_shop
from dyelot.analysis.demand.standing_stock import UNKNOWN
from tests.running import day
from tests.simulation import Simulated, simulate

_ = UNKNOWN


@pytest.mark.parametrize(
    ("counts", "sold", "states"),
    [
        ([9, 5, 0, 0, 7], [4, 5, 0, 0], [IN_STOCK, SELLS_OUT, OUT, OUT]),
        ([5, 5, 5, 5, 5], [2, 5, 9, 0], [IN_STOCK, SELLS_OUT, IN_STOCK, IN_STOCK]),
        ([9, _, _, _, 3], [4, 5, 0, 2], [IN_STOCK, SELLS_OUT, OUT, OUT]),
        ([2, _, _, _, 0], [6, 3, 0, 0], [SELLS_OUT, OUT, OUT, OUT]),
        ([9, _, _, _, _], [1, 1, 1, 1], [IN_STOCK, NOT_KNOWN, NOT_KNOWN, NOT_KNOWN]),
        ([4, _, _, _, _], [4, 0, 1, 1], [SELLS_OUT, OUT, OUT, NOT_KNOWN]),
        ([50, 0, 0, 0, 0], [1, 0, 0, 0], [IN_STOCK, OUT, OUT, OUT]),
        ([_, _, _, _, 0], [3, 2, 0, 0], [NOT_KNOWN] * 4),
    ],
    ids=[
        "sells out",
        "replenished",
        "between counts",
        "a delivery between counts",
        "no longer counted",
        "zeros are not exported",
        "withdrawn",
        "counted only at the end",
    ],
)
def test_states(counts, sold, states):
    found = stock_states(
        np.array([counts], np.int32), np.zeros((1, 5), bool), np.array([sold], np.int32), 4
    )
    assert found[0].tolist() == states


def test_a_week_that_starts_empty_is_in_stock_if_it_received_some_on_that_day():
    counts, sold = np.array([[0, 0, 4, 0, 0]], np.int32), np.array([[7, 3, 4, 0]], np.int32)
    found = stock_states(counts, np.array([[1, 1, 0, 1, 0]], bool), sold, 4)
    assert found[0].tolist() == [SELLS_OUT, IN_STOCK, SELLS_OUT, OUT]


def stock_of(counts, sales=(), edges=(), skus=("0017",)):
    """Follow the stock, from (feed, location, day, SKU, units) and some sales."""
    shop = Simulated(
        {
            "items": pl.DataFrame({"item_id": skus}),
            "skus": pl.DataFrame({"sku": skus, "item_id": skus}),
            "sales": pl.DataFrame(
                [(day(n), skus[0], units) for n, units in sales],
                {"date": pl.Date, "sku": pl.String, "quantity": pl.Int64},
                orient="row",
            ),
            "stock": pl.DataFrame(
                [(feed, place, day(n), *rest) for feed, place, n, *rest in counts],
                ["feed", "location", "date", "sku", "on_hand"],
                orient="row",
            ),
        },
        None,
    )
    shop = gather_shop(shop.read, shop.read("sales"))
    days = days_since_epoch(pl.Series([day(n) for n in edges], dtype=pl.Date))
    return shop, follow_stock(shop, CountTable(shop), days)


def stock_on(edges, counts, sales=()):
    """Return the stock of the SKU `0017` on some days."""
    return stock_of(counts, sales, edges)[1].weekly.of(slice(0, 1))[0].tolist()


def latest_stock(counts, sales=()):
    """Return the units that are left of each of the SKUs `a` to `d`, if they are known."""
    shop, stock = stock_of(counts, sales, skus=list("abcd"))
    return dict(stock.latest.join(shop.items, on="item").select("item_id", "on_hand").rows())


FULL_COUNT = [("main", "shop", 1, sku, 100) for sku in "abcd"]


def test_recounting_one_sku_leaves_the_others_as_they_were():
    counts = [*FULL_COUNT, ("main", "shop", 2, "b", 7)]
    assert latest_stock(counts, [(3, 10)]) == {"a": 90, "b": 7, "c": 100, "d": 100}


def test_a_sku_lapses_when_a_later_count_of_most_skus_omits_it():
    counts = [*FULL_COUNT, *(("main", "shop", 2, sku, 5) for sku in "abc")]
    assert latest_stock(counts) == {"a": 5, "b": 5, "c": 5}


def test_a_full_count_of_another_location_changes_nothing_here():
    counts = [*FULL_COUNT, *(("main", "depot", 2, sku, 5) for sku in "abc")]
    assert latest_stock(counts) == {"a": 105, "b": 105, "c": 105, "d": 100}


def test_a_day_takes_the_latest_count_less_what_sold_since():
    counts = [("a", None, n, "0017", units) for n, units in ((2, 50), (5, 9), (15, 4), (20, 1))]
    sales = [(4, 30), (5, 2), (7, 3), (8, 1), (15, 1), (21, 2)]
    assert stock_on([1, 8, 15, 22, 29], counts, sales) == [_, 4, 4, _, _]


def test_places_that_are_counted_on_different_days_add_up():
    counts = [("a", "shop", 1, "17", 0), ("a", "shop", 8, "17", 1), ("b", None, 1, "0017", 20)]
    assert stock_on([1, 8], counts) == [20, 21]


def test_a_total_is_not_added_to_the_locations_that_it_follows():
    counts = [("a", "x", 1, "0017", 5), ("a", "y", 1, "0017", 6), ("a", None, 8, "0017", 9)]
    assert stock_on([1, 8], counts) == [11, 9]


@pytest.mark.parametrize(
    ("listed", "units", "is_known", "life"),
    [
        (LISTED, [9, 9, 9, 0, 0, 0], False, [ALIVE, ALIVE, BORDER, DEAD, DEAD, DEAD]),
        (LISTED, [0, 1, 1, 0, 0, 0], False, [ALIVE] * 6),
        (UNTOLD, [0, 1, 0, 1, 0, 0], False, [DEAD, BORDER, ALIVE, BORDER, DEAD, DEAD]),
        (LISTED, [0] * 6, False, [DEAD] * 6),
        (UNTOLD, [0] * 6, True, [ALIVE] * 6),
    ],
    ids=["stopped dead", "slow", "no listing", "never sold", "never sold, in stock"],
)
def test_life(listed, units, is_known, life):
    shape = (1, len(units))
    found = lives(
        np.full(shape, listed, np.int8),
        np.array([units], np.int32),
        np.ones(shape, np.float32),
        np.full(shape, is_known),
        5,
    )
    assert found[0].tolist() == life


def test_sales_by_the_week_or_the_month_and_stock_by_other_skus():
    shop = simulate(0, styles=600, sizes=(0.5, 0.5))
    sales = shop.tables["sales"]
    by_item = pl.col("sku").str.head(-2)
    ids = shop.tables["items"].select(sku="item_id", item_id="item_id")
    shop.tables["skus"] = pl.concat([shop.tables["skus"], ids])
    shop.tables["sales"] = sales.with_columns(pl.col("date").dt.truncate("1w"), sku=by_item)
    black = shop.appeal().filter(pl.col("category").is_null(), family="black")
    assert black["appeal"].item() == pytest.approx(black["truth"].item(), rel=0.1)
    shop.tables["sales"] = sales.with_columns(pl.col("date").dt.month_start())
    shop.tables["stock"] = shop.tables["stock"].clear()
    pink = shop.appeal().filter(pl.col("category").is_null(), family="pink")
    assert pink["appeal"].item() == pytest.approx(pink["truth"].item(), rel=0.15)
