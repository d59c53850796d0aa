"""The table `trading`, range effects and the retail calendar, checked by worked examples."""

import datetime as dt

import polars as pl
import pytest

from dyelot.analysis.calendar import retail
from tests.running import count, load, sell, table, trends, write

LISTING = (
    "id,colour,category,season,launched,full_price,cost\n"
    "R,red,top,SS24,2023-01-01,20,8\nR2,red,top,AW23,2023-01-01,30,10\n"
    "B,blue,top,SS24,2023-01-01,,\n"
)
SALES = (
    "date,sku,quantity,price,channel\n2024-01-01,R,6,20,web\n2024-01-20,R,4,10,web\n"
    "2024-01-21,R,-2,20,web\n2024-01-22,R2,2,30,shop\n2024-01-31,B,5,9,web\n2024-02-10,R,1,20,web\n"
)


@pytest.fixture
def shop(tmp_path, store):
    """Return a function that loads a catalogue, sales and stock, and then computes the trends."""

    def fill(listing=LISTING, sales=SALES, stock=None, date=1, **settings):
        load(write(tmp_path / "listing.csv", listing), store, date, map={"image": ""})
        sell(write(tmp_path / "sales.csv", sales), store)
        if stock:
            count(write(tmp_path / "stock.csv", stock), store)
        return trends(store, **settings)

    return fill


def january(store, *columns):
    """Return some columns of the table `trading` for January 2024, as tuples."""
    return table(store, "trading").filter(period=dt.date(2024, 1, 1)).select(columns).rows()


def test_one_months_trading_matches_a_worked_example(shop, store):
    shop(
        stock="date,sku,on_hand,received\n2024-01-15,R,9,20\n2024-02-01,R,22,0\n2024-02-01,R2,8,\n"
    )
    columns = ("channel", "family", "units", "revenue", "margin", "full_price_share", "return_rate")
    assert january(store, *columns) == [
        ("shop", "red", 2, 60, 40, 1, 0),
        ("web", "blue", 5, 45, None, None, 0),
        ("web", "red", 8, 120, 56, 0.6, 0.2),
    ]
    cover = pytest.approx(30 / (10 / (31 / 7)))
    assert january(store, "on_hand", "received", "sell_through", "weeks_of_cover") == [
        (6, 4, 0.25, cover),
        (None, None, None, None),
        (24, 16, 0.25, cover),
    ]
    assert table(store, "trading")["units"].sum() == table(store, "sales")["quantity"].sum()


def test_figures_are_null_without_their_inputs(shop, store):
    shop("id,colour\nR,red\n", "date,sku\n2024-01-01,R\n2024-01-31,R\n")
    row = table(store, "trading").row(0, named=True)
    known = {name for name, value in row.items() if value is not None}
    assert known == {"period", "family", "units", "returns", "partial"}


def test_a_sale_is_compared_with_the_full_price_listed_on_its_day(shop, store, tmp_path):
    load(write(tmp_path / "l.csv", "id,colour,price\nR,red,25\n"), store, 15, map={"image": ""})
    sales = "date,sku,price\n2023-12-31,R,20\n2024-01-10,R,20\n2024-01-20,R,20\n2024-01-21,R,25\n"
    shop("id,colour,price\nR,red,20\n", sales)
    assert table(store, "trading")["full_price_share"].to_list() == [1, pytest.approx(2 / 3)]


def test_full_price_share_is_null_if_no_sale_matches_its_listed_price(shop, store):
    summary = shop(sales="date,sku,price\n2024-01-01,R,16.67\n2024-01-31,R2,25\n")
    assert january(store, "full_price_share", "margin") == [(None, 23.67)]
    assert any("tax" in note for note in summary.notes)


def test_trading_by_season_has_cumulative_sell_through(shop, store):
    shop(stock="date,sku,on_hand\n2024-02-01,R,8\n2024-02-11,R,3\n", by="season")
    rows = table(store, "trading").filter(family="red", season="SS24")
    assert rows.select("units", "season_sell_through").rows() == [(8, 0.5), (1, 0.75)]
    assert january(store, "season", "units") == [("AW23", 2), ("SS24", 5), ("SS24", 8)]


def test_the_retail_calendar_matches_the_published_4_5_4_dates():
    starts = {2022: (1, 30), 2023: (1, 29), 2024: (2, 4), 2025: (2, 2), 2026: (2, 1)}
    for year, (month, first) in starts.items():
        assert pl.select(retail.year_start(pl.lit(year))).item() == dt.date(year, month, first)
    days = pl.date_range(dt.date(2010, 1, 31), dt.date(2030, 2, 2), eager=True).to_frame("date")
    months = days.group_by(month=retail.month_ordinal(pl.col("date"))).agg(pl.len(), pl.min("date"))
    assert months.select((retail.month_start(pl.col("month")) == pl.col("date")).all()).item()
    years = months.sort("month").group_by(year=pl.col("month") // 12).agg(pl.col("len") // 7)
    for year, weeks in years.rows():
        assert weeks == [4, 5, 4] * 3 + [4, 5, 5 if year in (2012, 2017, 2023, 2028) else 4]


def test_last_year_is_restated_after_a_year_of_53_weeks(shop, store):
    days = pl.date_range(dt.date(2023, 1, 29), dt.date(2024, 4, 6), eager=True)
    peaks = {dt.date(2023, 1, 30): 1001, dt.date(2023, 2, 27): 101}
    lines = "".join(f"{date},R,{peaks.get(date, 1)}\n" for date in days)
    shop(sales="date,sku,quantity\n" + lines, calendar=454)
    rows = table(store, "trading").select("period", "units", "last_year_units").rows()
    assert rows[0] == (dt.date(2023, 1, 29), 1028, None)
    assert rows[-2:] == [(dt.date(2024, 2, 4), 28, 128), (dt.date(2024, 3, 3), 35, 35)]
    assert table(store, "outlook")["earlier_from"].min() == dt.date(2023, 2, 5)


def weekly_sales(rates):
    """Return a CSV of weekly sales. `rates` has each item's units a week in 2022 and in 2023."""
    weeks = pl.date_range(dt.date(2022, 1, 1), dt.date(2023, 12, 31), "1w", eager=True)
    rows = (
        (date, item, units[date.year - 2022]) for date in weeks for item, units in rates.items()
    )
    return "date,sku,quantity\n" + "".join(f"{d},{i},{n}\n" for d, i, n in rows if n)


def test_a_change_is_split_into_range_and_rate(shop, store):
    """Red's range is halved, blue's options sell twice as much, and green stays as it was."""
    rates = {f"red{n}": (10, 10 * (n < 2)) for n in range(4)}
    rates |= {f"blue{n}": (10, 20) for n in range(2)} | {f"green{n}": (10, 10) for n in range(2)}
    listing = "".join(f"{item},{item[:-1]},2022-01-01\n" for item in rates)
    shop("id,colour,launched\n" + listing, weekly_sales(rates))
    outlook = table(store, "outlook").select("change", "range_effect", "rate_effect", "range_index")
    # Red: range from 1/2 to 1/3, and rate from 1 to 3/4. Blue: 1/4 to 1/3, and 1 to 3/2.
    expected = [
        (1 / 4, 1 / 12 * 5 / 4, 7 / 24 * 1 / 2, 3 / 2),
        (0, 1 / 12 * 7 / 8, 7 / 24 * -1 / 4, 3 / 4),
        (-1 / 4, -1 / 6 * 7 / 8, 5 / 12 * -1 / 4, 3 / 4),
    ]
    assert outlook.rows() == [pytest.approx(row, rel=0.04, abs=0.005) for row in expected]
    assert set(table(store, "outlook")["range_basis"]) == {"listings"}


def test_the_range_index_counts_unsold_items_in_stock_but_not_sold_out_items(shop, store):
    rates = {"red0": (10, 10), "red1": (0, 0), "blue0": (10, 10), "blue1": (0, 0)}
    listing = "".join(f"{item},{item[:-1]},2022-01-01\n" for item in rates)
    months = pl.date_range(dt.date(2022, 1, 1), dt.date(2024, 1, 1), "1mo", eager=True)
    stock = "".join(f"{date},red1,50\n{date},blue1,0\n" for date in months)
    shop("id,colour,launched\n" + listing, weekly_sales(rates), "date,sku,on_hand\n" + stock)
    assert table(store, "outlook")["range_index"].to_list() == pytest.approx([1.5, 0.75])


@pytest.mark.parametrize(("counted", "expected"), [("R-S,6", 0.4), ("R,6", 0.6)])
def test_sell_through_counts_only_the_sizes_that_its_stock_covers(shop, store, counted, expected):
    listing = "id,sku,colour\nR,R-S,red\nR,R-M,red\n"
    sales = "date,sku,quantity\n2024-01-01,R-S,4\n2024-01-31,R-M,5\n"
    shop(listing, sales, f"date,sku,on_hand\n2024-02-01,{counted}\n")
    assert january(store, "sell_through") == [(expected,)]


TWO_CURRENCIES = (
    "date,sku,quantity,price,currency\n"
    "2024-01-01,R,30,20,GBP\n2024-01-31,R,19,20,GBP\n2024-01-15,R,1,30,EUR\n"
)


def test_without_a_rate_revenue_is_the_main_currencys_and_a_note_says_so(shop, store):
    summary = shop(sales=TWO_CURRENCIES)
    assert january(store, "units", "revenue", "margin") == [(50, 980, 49 * 12)]
    assert any("EUR" in note and "--rate" in note for note in summary.notes)


def test_a_rate_converts_the_second_currency(shop, store):
    summary = shop(sales=TWO_CURRENCIES, exchange_rates={"eur": 0.8})
    assert january(store, "units", "revenue", "margin") == [(50, 1004, 1004 - 50 * 8)]
    assert not any("--rate" in note for note in summary.notes)
