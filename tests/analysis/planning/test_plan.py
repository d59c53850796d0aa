import datetime as dt
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dyelot
from dyelot import InputError
from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.planning.actions import STEPS
from dyelot.analysis.planning.plan import demand_before, plan_from
from tests.running import command
from tests.simulation import ELASTICITY, SIZES, START, Recipe, Simulated, full_price_sales, simulate

SPRING = DateRange(dt.date(2025, 1, 1), dt.date(2025, 6, 30))


@pytest.fixture(scope="module")
def shop():
    return simulate(0, styles=900)


@pytest.mark.parametrize("recipe", [Recipe(), Recipe(replenished=True, sizes=SIZES)])
def test_it_recovers_what_was_wanted_at_full_price(recipe):
    made = simulate(1, recipe)
    demand, season = demand_before(made.read, SPRING.first), SPRING.years_back(1)
    wanted = made.wanted.filter(pl.col("date").is_between(*season))
    wanted = wanted.group_by("item_id").agg(pl.sum("units"))
    items = demand.items.with_columns(
        demand=demand.wanted_in(season)[:, 0], sold=demand.sold_in(season)[:, 0]
    )
    both = items.join(wanted, on="item_id").group_by("family")
    ratios = both.agg(pl.col("demand", "sold").sum() / pl.sum("units")).sort("family")
    assert ratios["demand"].to_list() == pytest.approx([1] * ratios.height, abs=0.15)
    sold = dict(ratios.select("family", "sold").rows())
    assert sold["orange"] / sold["black"] > 1.7
    assert demand.elasticity.is_measured
    assert demand.elasticity.value == pytest.approx(ELASTICITY, abs=0.5)


def test_following_it_sells_more_at_full_price_than_last_years_mix():
    mix, planned, _ = np.mean([full_price_sales(seed, Recipe()) for seed in range(2)], axis=0)
    assert planned > 1.02 * mix


def test_its_advice_and_reasons(shop):
    rows = plan_from(shop.read, SPRING, 100_000).rows
    black, orange = (rows.filter(family=family) for family in ("black", "orange"))
    assert set(black["action"]) == {"buy more"}
    assert black["reason"].str.contains("It sold out, and about").all()
    assert set(orange["action"]) == {"buy less"}
    assert orange["reason"].str.contains("only because of markdowns").all()


@settings(max_examples=12)
@given(units=st.integers(1, 10**12) | st.integers(1, 50), category=st.sampled_from([None, "coats"]))
def test_units_are_whole_and_sum_to_the_total(shop, units, category):
    rows = plan_from(shop.read, SPRING, units, category).rows
    assert rows["units"].sum() == units
    assert rows.select(pl.col("units").is_between("low", "high").all()).item()
    assert rows.select((pl.col("options") <= pl.col("units")).all()).item()
    assert rows.select(((pl.col("options") > 0) == (pl.col("units") > 0)).all()).item()
    assert rows["category"].n_unique() == (1 if category else 3)
    assert rows.select(pl.sum_horizontal("last_year", *STEPS)).to_series().equals(rows["units"])
    assert rows["to_buy"].equals((rows["units"] - rows["stock"].fill_null(0)).clip(0))


def test_an_action_depends_on_neither_the_units_nor_the_category(shop):
    actions = [
        plan_from(shop.read, SPRING, units, category).rows.filter(category="Coats")
        for units, category in ((100_000, None), (40, None), (5000, "Coats"))
    ]
    assert len({frozenset(rows.select("shade", "action").rows()) for rows in actions}) == 1


def test_options_never_move_against_the_action(shop):
    rows = plan_from(shop.read, SPRING, 100_000).rows
    change = pl.col("options") - pl.col("last_year_options")
    assert rows.filter(action="buy more").select(change.min()).item() >= 0
    assert rows.filter(action="buy less").select(change.max()).item() <= 0


def test_the_notes_say_how_far_past_plans_missed(shop):
    (note,) = [own for own in plan_from(shop.read, SPRING, 1000).notes if "backtest" in own]
    planned, last_year = map(float, re.findall(r"missed by ([\d.]+)%", note))
    assert 0 < planned < last_year


def test_a_plan_by_item_has_the_listed_items_and_beats_an_equal_split():
    made = simulate(2, weeks=130, styles=900)
    season = DateRange(START + dt.timedelta(weeks=104), START + dt.timedelta(weeks=130, days=-1))
    wanted = made.wanted.filter(pl.col("date") >= season.first)
    wanted = wanted.group_by("item_id").agg(wanted=pl.sum("units"))
    rows = plan_from(made.read, season, wanted["wanted"].sum(), by="item").rows
    assert set(rows["item_id"]) == set(wanted["item_id"])
    assert rows["units"].sum() == wanted["wanted"].sum()
    assert rows["reason"].str.starts_with("It is new").any()
    rows = rows.join(wanted, on="item_id")
    assert (rows["units"] - rows["wanted"]).abs().sum() < 0.8 * (
        rows["wanted"] - rows["wanted"].mean()
    ).abs().sum()
    assert 0.7 < rows.select(pl.col("wanted").is_between("low", "high").mean()).item() < 0.92


def test_a_listed_colour_without_history_gets_a_row():
    made = simulate(0, styles=200)
    new = made.tables["items"].filter(category="Coats").head(3)
    new = new.with_columns(
        item_id=pl.col("item_id") + "new",
        family=pl.lit("purple"),
        shade=pl.lit("lilac"),
        launched=SPRING.first,
        ended=SPRING.last,
    )
    made.tables["items"] = pl.concat([made.tables["items"], new])
    listed = new.select("item_id", feed=pl.lit("main"), valid_from=SPRING.first)
    made.tables["listings"] = pl.concat([made.tables["listings"], listed])
    lilac = plan_from(made.read, SPRING, 10_000).rows.filter(shade="lilac").row(0, named=True)
    assert (lilac["action"], lilac["options"]) == ("unsure", 3)
    assert lilac["units"] > 0


def test_nothing_from_its_first_day_on_is_used(shop):
    autumn = DateRange(dt.date(2024, 7, 1), dt.date(2024, 12, 29))

    def until_then(name):
        rows = shop.read(name)
        return rows.filter(pl.col("date") <= autumn.first) if name in ("sales", "stock") else rows

    assert plan_from(shop.read, autumn, 5000).rows.equals(plan_from(until_then, autumn, 5000).rows)


def test_with_too_little_history_it_says_so(shop):
    made = plan_from(shop.read, DateRange(dt.date(2023, 7, 1), dt.date(2023, 12, 31)), 1000)
    assert "Too little history" in made.notes[0]
    without_cover = made.rows.filter(~pl.col("reason").str.contains("already covers"))
    assert set(without_cover["action"]) == {"unsure"}
    assert made.rows["reason"].str.contains("Too little history").all()
    with pytest.raises(InputError, match="too little history"):
        plan_from(shop.read, DateRange(START, START), 1000)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--units", 0), "--units"),
        (("--to", "2024-12-31"), "must not be after"),
        (("--to", "2026-06-30"), "over a year"),
        (("--category", "Coat"), "Coats"),
        (("--out", "plan.pdf"), ".csv or .xlsx"),
        (("--out", "store/sales/plan.csv"), "would break it"),
        (("--store", "elsewhere"), "store"),
    ],
)
def test_a_wrong_call_is_refused(tmp_path, arguments, cause):
    simulate(0, styles=30).store(tmp_path / "store")
    usual = ("--from", SPRING.first, "--to", SPRING.last, "--units", 9, "--out", "plan.csv")
    assert cause in command("plan", *usual, *arguments, status=2, cwd=tmp_path)[1]
    assert not list(tmp_path.rglob("*plan*"))


def test_both_files_say_what_was_not_accounted_for_and_keep_text_as_text(tmp_path):
    shop = simulate(0, styles=90, has_stock=False)
    shop.tables["items"] = shop.tables["items"].with_columns(category="=" + pl.col("category"))
    store = shop.store(tmp_path / "store")
    for name in ("plan.csv", "plan.xlsx"):
        when = ("--from", SPRING.first, "--to", SPRING.last)
        _, said = command("plan", *when, "--units", "1,999", "--out", name, cwd=tmp_path)
        assert "Not accounted for: stock" in said
    made = dyelot.plan(dyelot.Store(store), *SPRING, 1999)
    sheets = pl.read_excel(tmp_path / "plan.xlsx", sheet_id=0)
    assert sheets["Plan"].rows() == made.rows.rows()
    assert sheets["Notes"]["note"].to_list()[1:] == made.notes
    assert "2025-01-01 to 2025-06-30" in sheets["Notes"]["note"][0]
    totals = made.rows.group_by("family").agg(pl.sum("units"))
    assert dict(sheets["Totals by family"].select("family", "units").rows()) == dict(totals.rows())
    written = pl.read_csv(tmp_path / "plan.csv")
    assert written.rows() == made.rows.with_columns(category="'" + pl.col("category")).rows()
    assert written["reason"].str.contains("stock is unknown").all()


def even_shop(keeps):
    """Twenty styles in four colours, which each sell five in the weeks that it `keeps`."""
    items = pl.DataFrame({"style": list("abcdefghijklmnopqrst")}).join(
        pl.DataFrame({"family": ["red", "green", "blue", "black"]}), how="cross"
    )
    items = items.with_columns(item_id=pl.col("style") + pl.col("family"), shade="family")
    weeks = pl.DataFrame({"date": pl.date_range(START, dt.date(2024, 12, 30), "1w", eager=True)})
    sales = items.join(weeks, how="cross").filter(keeps).select("date", sku="item_id", quantity=5)
    return Simulated(
        {"items": items, "skus": items.with_columns(sku="item_id"), "sales": sales}, None
    )


def test_a_range_that_was_cut_is_no_trend():
    is_cut = (
        (pl.col("family") == "green") & (pl.col("style") < "k") & (pl.col("date").dt.year() > 2023)
    )
    rows = plan_from(even_shop(~is_cut).read, SPRING, 7000).rows
    assert rows.filter(family="green")["units"].item() == pytest.approx(1000, rel=0.01)


def test_a_bulk_order_that_was_cancelled_is_no_demand():
    shop = even_shop(True)
    order = {"date": dt.date(2024, 3, 4), "sku": "ared", "quantity": [80_995, -80_995]}
    shop.tables["sales"] = pl.concat(
        [shop.tables["sales"], pl.DataFrame(order)], how="vertical_relaxed"
    )
    assert set(plan_from(shop.read, SPRING, 1000).rows["units"]) == {250}
