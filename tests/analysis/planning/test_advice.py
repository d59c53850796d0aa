"""The advice for shops that are built to mislead it, and its agreement with the plan and the cards.

In each shop, red would otherwise sell 1.5 times as much as its three siblings.
"""

import datetime as dt

import numpy as np
import polars as pl
import pytest

from dyelot.analysis.planning.advice import coming_season
from dyelot.analysis.planning.plan import plan_from
from dyelot.report.decisions import buying_advice
from tests.simulation import LOCATIONS, START, Simulated, simulate

OVERALL = pl.col("category").is_null()
IS_RED, WEEK = pl.col("family") == "red", pl.col("week")
WEEKS = 117  # so the coming season is from April to September
END = START + dt.timedelta(weeks=WEEKS)


def red_shop(red=1.5, styles=30):
    """Return a shop in which each style's red sells `red` times as much as its other colours."""
    colours = pl.DataFrame({"family": ["red", "green", "blue", "black"]})
    items = pl.DataFrame({"style": [f"S{n}" for n in range(styles)]}).join(colours, how="cross")
    items = items.with_columns(
        item_id=pl.col("style") + pl.col("family"), shade="family", category=pl.lit("Tops")
    ).with_columns(sku="item_id", feed=pl.lit("main"), valid_from=START)
    weeks = items.join(pl.DataFrame({"week": range(WEEKS)}), how="cross")
    rates = weeks.select(8 * pl.when(IS_RED).then(red).otherwise(1.0)).to_series()
    sales = weeks.select(
        "sku",
        "feed",
        date=pl.lit(START) + pl.duration(weeks=WEEK, days=pl.int_range(pl.len()) // WEEKS % 7),
        quantity=np.random.default_rng(0).poisson(rates),
    )
    return Simulated({"items": items, "skus": items, "listings": items, "sales": sales}, None)


def add_sales(shop, lines):
    shop.tables["sales"] = pl.concat([shop.tables["sales"], lines], how="diagonal_relaxed")


def red_rows(shop):
    """Return red's rows of the tables `advice` and `appeal`."""
    tables = shop.trends().tables
    return [
        tables[name].filter(OVERALL, IS_RED).row(0, named=True) for name in ("advice", "appeal")
    ]


def test_a_colour_that_always_sold_well_is_above_average_and_is_held():
    advice, appeal = red_rows(red_shop())
    assert (advice["action"], appeal["verdict"]) == ("hold", "above average")
    assert advice["share"] == pytest.approx(1.5 / 4.5, abs=0.01)


def test_a_colour_with_years_of_stock_is_not_bought():
    shop = red_shop()
    on_hand = pl.when(IS_RED).then(299 * 12).otherwise(20)
    shop.tables["stock"] = shop.tables["items"].with_columns(date=END, on_hand=on_hand)
    advice, appeal = red_rows(shop)
    assert (advice["action"], advice["to_buy"]) == ("buy less", 0)
    assert "already covers the season" in advice["reason"]
    assert appeal["verdict"] == "above average"


@pytest.mark.parametrize(("returned", "action"), [(0, "buy more"), (0.7, "hold")])
def test_a_rising_colour_is_not_advised_if_most_of_it_comes_back(returned, action):
    shop = red_shop(pl.when(WEEK >= WEEKS - 26).then(2.5).otherwise(1.5))
    red = shop.tables["sales"].filter(pl.col("sku").str.ends_with("red"))
    add_sales(shop, red.with_columns((pl.col("quantity") * -returned).round().cast(pl.Int64)))
    advice, appeal = red_rows(shop)
    assert advice["action"] == action
    assert ("Returns are high: 70%" in advice["reason"]) == bool(returned)
    assert (appeal["verdict"] == "under-bought") == (not returned)


def test_a_winter_colour_is_planned_for_the_coming_summer():
    is_summer = (WEEK % 52).is_between(13, 38)
    advice, appeal = red_rows(red_shop(pl.when(is_summer).then(0.5).otherwise(3.0)))
    assert advice["share"] == pytest.approx(0.5 / 3.5, abs=0.01)
    assert (advice["action"], appeal["verdict"]) == ("hold", "above average")


def test_a_fall_that_ended_a_year_ago_is_not_carried_on():
    advice, _ = red_rows(red_shop(pl.when(WEEK < WEEKS - 52).then(3.0).otherwise(3 * 35 / 65)))
    assert advice["share"] == pytest.approx(0.35, abs=0.01)
    assert advice["action"] == "hold"


@pytest.mark.parametrize("quantities", [[80_000], [11_111, -11_110]])
def test_one_huge_line_stays_in_the_totals_but_changes_no_estimate(quantities):
    shop = red_shop()
    before = shop.trends().tables
    line = {"sku": "S0blue", "feed": "main", "date": END - dt.timedelta(weeks=40)}
    add_sales(shop, pl.DataFrame({**line, "quantity": quantities}))
    after = shop.trends().tables
    assert after["trends"]["units"].sum() == before["trends"]["units"].sum() + sum(quantities)
    assert after["advice"]["share"].to_list() == pytest.approx(
        before["advice"]["share"].to_list(), abs=0.002
    )
    for name, column in (("advice", "action"), ("appeal", "verdict"), ("outlook", "verdict")):
        assert after[name][column].equals(before[name][column])
    notes = plan_from(shop.read, coming_season(END), 1000).notes
    assert any(f"{quantities[0]:,} units of 'S0blue'" in note for note in notes)


def test_the_colour_that_comes_back_most_is_named():
    advice = simulate(0, styles=300, returns=0.1).trends().tables["advice"].filter(OVERALL)
    assert advice.filter(pl.col("reason").str.contains("Returns"))["family"].to_list() == ["white"]


@pytest.mark.parametrize("seed", range(12))
def test_the_cards_the_advice_and_the_plan_never_disagree(seed):
    rng = np.random.default_rng(seed)
    shop = simulate(
        seed,
        styles=int(rng.integers(20, 250)),
        weeks=int(rng.integers(40, 140)),
        pace=float(rng.choice([0.5, 4, 12])),
        replenished=bool(rng.integers(2)),
        has_stock=bool(rng.integers(4)),
        has_launches=bool(rng.integers(2)),
        locations=LOCATIONS[:4] if seed % 3 == 0 else (1.0,),
        returns=float(rng.choice([0, 0.15])),
    )
    trends = shop.trends()
    advice, appeal = trends.tables["advice"], trends.tables["appeal"]
    season = trends.forecast.basis.planned
    units = advice.filter(OVERALL)["units"].sum()
    columns = ["category", "family", "units", "action", "reason", "to_buy"]
    planned = plan_from(shop.read, season, units, by="family").rows.select(columns)
    assert set(planned.rows()) == set(advice.filter(~OVERALL).select(columns).rows())
    for (category,), rows in advice.group_by("category"):
        changes = rows.filter(pl.col("action").str.starts_with("buy"))
        expected = {f"{row['action'].capitalize()} {row['family']}" for row in changes.to_dicts()}
        assert {card.headline for card in buying_advice(trends, category).decisions} == expected
    both = appeal.join(advice, on=["category", "family"], nulls_equal=True)
    assert set(both.filter(verdict="under-bought")["action_right"]) <= {"buy more"}
    assert set(both.filter(verdict="over-bought")["action_right"]) <= {"buy less"}
