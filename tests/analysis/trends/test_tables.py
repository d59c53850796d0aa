"""The tables of shares, the outlook with its confidence intervals, and the forecasts."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy import stats

from dyelot import InputError
from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.trends.facts import Facts
from dyelot.analysis.trends.forecaster import (
    backtest,
    forecast,
    forecast_shares,
    interval_half_widths,
)
from dyelot.analysis.trends.outlook import outlook_table
from dyelot.settings import TrendsSettings
from tests.pictures import BLUE, GREEN, RED, write_shirts
from tests.running import load, sell, table, trends, write


def rows(store, name, *columns, **where):
    """Return some columns of a store's table as tuples, from the rows that match `where`."""
    frame = table(store, name)
    return (frame.filter(**where) if where else frame).select(columns).rows()


@pytest.fixture
def shop(tmp_path, store):
    """Return a function that loads a catalogue and its sales, each given as CSV text."""
    write_shirts(tmp_path, r=RED, b=BLUE, g=GREEN)

    def fill(listing, sales, date=1):
        load(write(tmp_path / "listing.csv", listing), store, date)
        sell(write(tmp_path / "sales.csv", sales), store)

    return fill


def test_one_months_shares_match_a_worked_example(shop, store):
    shop(
        (
            "id,sku,image,category\nR,R-S,r.png,top\nR,R-M,r.png,top\nB,,b.png,top\n"
            "B2,,b.png,top\nX,,,top\n"
        ),
        (
            "date,sku,quantity,price\n2024-01-01,R-S,4,10\n2024-01-09,R-M,3,10\n"
            "2024-01-10,R-M,-1,10\n2024-01-11,R-M,-5,0\n2024-01-12,B,2,0.1\n2024-01-13,X,1,3\n"
            "2024-01-31,POST,9,1\n2024-02-10,B,1,1\n"
        ),
    )
    trends(store)
    columns = (
        "family",
        "units",
        "returns",
        "adjustments",
        "revenue",
        "items_sold",
        "unit_share",
        "assortment_share",
    )
    assert rows(store, "trends", *columns, partial=False) == [
        ("blue", 2, 0, 0, 0.2, 1, 0.25, 0.5),
        ("red", 6, 1, 0, 60, 1, 0.75, 0.25),
        ("unassigned", -4, 0, -5, 3, 1, None, 0.25),
        ("unmatched", 9, 0, 0, 9, 0, None, None),
    ]
    assert set(rows(store, "trends", "period", partial=True)) == {(dt.date(2024, 2, 1),)}
    assert set(rows(store, "outlook", "verdict")) == {("too_few",)}
    assert table(store, "forecasts").is_empty()


def test_weeks_currencies_and_delisted_items(shop, store, tmp_path):
    shop(
        "id,image\nR,r.png\nB,b.png\n",
        "date,sku,price,currency\n2023-12-30,R,5,eur\n2023-12-31,R,7,USD\n2024-01-20,R,1,EUR\n",
    )
    load(write(tmp_path / "listing.csv", "id,image\nB,b.png\n"), store, 14)
    trends(store, period="week", week_start="Sunday")
    assert rows(
        store, "trends", "period", "units", "revenue", "assortment_share", family="red"
    ) == [
        (dt.date(2023, 12, 24), 1, 5, None),
        (dt.date(2023, 12, 31), 1, 0, 0.5),
        (dt.date(2024, 1, 7), 0, 0, 0.5),
        (dt.date(2024, 1, 14), 1, 1, 0),
    ]
    assert rows(store, "revenues", "currency", "revenue") == [("EUR", 5), ("USD", 7), ("EUR", 1)]


def test_launch_dates_and_the_range_index_within_a_category(shop, store):
    listing = (
        "id,image,category,launched,ended\nR,r.png,coat,2023-01-01,\nB,b.png,coat,2023-01-01,\n"
        "G,g.png,sock,2023-01-01,\nOld,b.png,coat,2023-01-01,2023-01-31\n"
    )
    shop(
        listing,
        "date,sku,quantity\n2023-01-01,R,1\n2023-02-01,R,30\n2023-02-02,B,10\n2023-02-28,G,900\n",
    )
    trends(store)
    assert rows(store, "trends", "items_listed", family="blue") == [(2,), (1,)]
    overall = table(store, "outlook").filter(pl.col("category").is_null())
    assert dict(overall.select("family", "range_index").rows()) == {
        "blue": 0.5,
        "green": 1,
        "red": 1.5,
    }


def monthly_sales(rates, months, rng):
    """Return a CSV of Poisson sales from 2022 on. `rates(month)` gives each item's mean units."""
    days = pl.date_range(dt.date(2022, 1, 1), dt.date(2026, 1, 1), "1mo", eager=True)[:months]
    lines = [
        f"{day},{item},{units}"
        for m, day in enumerate(days)
        for item, rate in rates(m).items()
        if (units := rng.poisson(rate))
    ]
    return "\n".join(["date,sku,quantity", *lines, f"{days.dt.month_end()[-1]},other,1\n"])


ITEMS = [f"{colour}{n}" for colour in "rbg" for n in range(12)]
LISTING = "id,image\n" + "".join(f"{item},{item[0]}.png\n" for item in ITEMS)


@pytest.mark.parametrize(
    ("rate", "months", "verdicts", "comparison"),
    [
        (
            lambda item, m: 20 * {"r": 1 + m / 40, "b": 1 - m / 40, "g": 1}[item[0]],
            24,
            ["falling", "steady", "rising"],
            "last_year",
        ),
        (
            lambda item, m: 20 + 15 * np.sin(m * np.pi / 6) * (item[0] == "r"),
            18,
            ["steady", "unclear", "unclear"],
            "last_year",
        ),
        (lambda item, m: 20 + 300 * (item == "r0" and m >= 12), 24, ["unclear"] * 3, "last_year"),
        (
            lambda item, m: 20 * {"r": 1 + m / 9, "b": 1 - m / 9, "g": 1}[item[0]],
            8,
            ["falling", "unclear", "rising"],
            "previous",
        ),
    ],
    ids=["trend", "season", "one hit", "short"],
)
def test_a_real_trend_rises_or_falls_but_a_season_or_one_bestseller_does_not(
    shop, store, rate, months, verdicts, comparison
):
    shop(
        LISTING,
        monthly_sales(
            lambda m: {item: rate(item, m) for item in ITEMS}, months, np.random.default_rng(0)
        ),
    )
    trends(store)
    outlook, forecasts = table(store, "outlook"), table(store, "forecasts")
    assert outlook["verdict"].to_list() == verdicts
    assert set(outlook["comparison"]) == {comparison}
    assert outlook.select(pl.col("change").is_between("change_low", "change_high").all()).item()
    assert forecasts.group_by("period").agg(pl.col("unit_share").sum())[
        "unit_share"
    ].to_list() == pytest.approx([1] * 6)
    assert forecasts.select(pl.col("unit_share").is_between("low", "high").all()).item()


def half_widths(units):
    """Return the half-width of each family's confidence interval in `outlook_table`.

    `units` has, for each family, a (recent, earlier) pair of units for each of its items.
    """
    items = pl.DataFrame(
        [
            (colour_group, family, int(recent), int(earlier))
            for colour_group, family in enumerate(units)
            for recent, earlier in units[family]
        ],
        ["colour_group", "family", "units_recent", "units_earlier"],
        orient="row",
    ).with_columns(
        category=pl.lit(None, pl.String),
        shade="family",
        capped_recent="units_recent",
        capped_earlier="units_earlier",
        recent_weeks_on_sale=1,
        earlier_weeks_on_sale=1,
        units_with_price=0,
        marked_down_units=0,
        counted_weeks=0,
        out_of_stock_weeks=0,
    )
    days = pl.date_range(dt.date(2022, 1, 1), dt.date(2023, 12, 31), eager=True).to_frame("date")
    calendar = SalesCalendar(TrendsSettings(), days.with_columns(len=1), dt.date.today())
    empty = items.select(
        "category", "family", number=0, listed_units=0, items_listed=0, options=0
    ).clear()
    facts = dict.fromkeys(Facts._fields, empty) | {"calendar": calendar, "items": items}
    outlook = outlook_table(Facts(**facts), ["family"])
    assert outlook["change"].to_list() == pytest.approx(
        ((outlook["change_low"] + outlook["change_high"]) / 2).to_list()
    )
    width = pl.col("change_high") - pl.col("change_low")
    return dict(outlook.select("family", width / 2).rows())


def uneven_units(counts, rng):
    """Return (recent, earlier) units by family, for items of unequal and changing popularity."""
    units = {}
    for family, count in counts.items():
        rates = rng.lognormal(4, 0.6, (count, 1)) * rng.lognormal(0, 0.4, (count, 2))
        units[family] = 1 + rng.poisson(rates)
    return units


def test_the_confidence_interval_matches_a_direct_calculation():
    units = uneven_units({"red": 4, "blue": 9, "green": 25}, np.random.default_rng(0))
    recent_total, earlier_total = np.vstack(list(units.values())).sum(axis=0)
    widths = half_widths(units)
    for family, family_units in units.items():
        recent_share, earlier_share = family_units.sum(axis=0) / (recent_total, earlier_total)
        variances = {}
        for other, items in units.items():
            inside = 1 if other == family else 0
            influences = [
                recent * (inside - recent_share) / recent_total
                - earlier * (inside - earlier_share) / earlier_total
                for recent, earlier in items
            ]
            variances[other] = len(items) * np.var(influences, ddof=1)
        family_variance = variances.pop(family)
        other_variance = sum(variances.values())
        others = sum(len(units[other]) for other in variances)
        welch_dof = (family_variance + other_variance) ** 2 / (
            family_variance**2 / (len(family_units) - 1) + other_variance**2 / (others - 1)
        )
        assert widths[family] == pytest.approx(
            stats.t.ppf(0.975, welch_dof) * np.sqrt(family_variance + other_variance)
        )


def test_the_confidence_interval_matches_a_bootstrap_over_items():
    rng = np.random.default_rng(0)
    units = uneven_units({"red": 100, "blue": 200, "green": 400}, rng)
    resampled = {
        family: rng.choice(items, (4000, len(items))).sum(axis=1) for family, items in units.items()
    }
    total = sum(resampled.values())
    widths = half_widths(units)
    for family, sums in resampled.items():
        recent_share, earlier_share = (sums / total).T
        low, high = np.quantile(recent_share - earlier_share, [0.025, 0.975])
        assert widths[family] == pytest.approx((high - low) / 2, rel=0.06)


def test_identical_items_give_the_binomial_standard_error():
    widths = half_widths({"red": [(30, 20)] * 5, "blue": [(10, 20)] * 5})
    error = np.sqrt(0.75 * 0.25 / 200 + 0.5 * 0.5 / 200)
    assert widths["red"] == pytest.approx(stats.t.ppf(0.975, 10) * error)


def test_trends_need_sales(tmp_path, store):
    load(write_shirts(tmp_path / "photos", r=RED), store)
    with pytest.raises(InputError, match="no sales yet"):
        trends(store)


def test_the_forecaster_carries_a_season_forward():
    wave = 10 + 3 * np.sin(np.arange(208)[:, None] * 2 * np.pi / 52)
    np.testing.assert_allclose(forecast(wave[:156], 52, 52), wave[156:], atol=0.25)


def test_prediction_intervals_cover_about_80_percent():
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        odds = np.exp(
            rng.normal(0, 0.8, 8)
            + np.cumsum(rng.normal(0, 0.04, (36, 8)), axis=0)
            + rng.normal(0, 0.06, (36, 8))
        )
        shares = odds / odds.sum(axis=1, keepdims=True)
        expected = forecast_shares(shares[:30], 12, 6)
        covered.append(
            np.abs(expected - shares[30:])
            <= interval_half_widths(backtest(shares[:30], 12, 6), expected)
        )
    assert 0.7 < np.mean(covered) < 0.9


def test_a_missing_export_and_a_stray_date_change_no_verdict(shop, store):
    def rates(month):
        return {
            item: 20 * (month not in (9, 10)) * (1 + 2 * (item[0] == "r" and month % 12 > 8))
            for item in ITEMS
        }

    shop(
        LISTING,
        monthly_sales(rates, 24, np.random.default_rng(0)) + "2012-01-01,r0,1\n2027-03-04,r0,1\n",
    )
    trends(store)
    assert set(rows(store, "outlook", "verdict", "comparison")) == {("steady", "last_year")}
    assert table(store, "forecasts")["period"].min() == dt.date(2024, 1, 1)
