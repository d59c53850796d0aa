"""The estimator against statsmodels, and against the truth of a simulated shop."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

from dyelot.analysis.demand.appeal import AppealModel
from dyelot.analysis.demand.comparisons import Comparisons
from dyelot.analysis.demand.lost_sales import expected_demand
from tests.simulation import LOCATIONS, SIZES, Recipe, simulate

OVERALL = pl.col("category").is_null()
TIGHT = {"replenished": True, "delivered_every": 2, "cover": 0.9, "pace": 15}
APPEALS = np.array([1.0, 1.5, 0.6, 1.2])


def small_case(luck):
    """Twelve styles of three colourways, of which some sit out a week, or have sizes missing."""
    rng = np.random.default_rng(0)
    colour = np.concatenate([rng.permutation(len(APPEALS))[:3] for _ in range(12)])
    strength = APPEALS[colour] * rng.lognormal(0, luck, len(colour))
    rows = []
    for comparison in range(12 * 5):
        level = rng.lognormal(2.5, 0.5)
        for item in np.sort(comparison // 5 * 3 + rng.permutation(3)[: rng.integers(2, 4)]):
            exposure = rng.choice([1, 1, 0.5])
            rows.append(
                (comparison, item, exposure, rng.poisson(level * exposure * strength[item]))
            )
    comparison, item, exposure, units = np.array(rows).T
    comparison, item = comparison.astype(int), item.astype(int)
    comparisons = Comparisons(
        sizes=np.bincount(comparison).astype(np.int32),
        item=item.astype(np.int32),
        exposure=exposure.astype(np.float32),
        demand=units.astype(np.float32),
        sold=units.astype(np.float32),
    )
    design = np.hstack([np.eye(len(APPEALS))[colour[item]][:, 1:], np.eye(12 * 5)[comparison]])
    return comparisons, colour, design


def fitted(comparisons, colour, luck):
    """Fit with the first colour as nearly all of the range, so the others are set against it."""
    model = AppealModel(comparisons, np.arange(len(colour)) // 3)
    model.variance = luck
    return model.fit(np.zeros_like(colour), colour, np.array([[1e9, 1, 1, 1]]))


def test_without_luck_it_is_a_poisson_regression_with_errors_clustered_by_style():
    comparisons, colour, design = small_case(luck=0.3)
    regression = sm.GLM(
        comparisons.sold, design, sm.families.Poisson(), exposure=comparisons.exposure
    )
    by_style = {"groups": comparisons.item // 3, "use_correction": False}
    theirs = regression.fit(cov_type="cluster", cov_kwds=by_style)
    ours = fitted(comparisons, colour, luck=0.0)
    np.testing.assert_allclose(ours.appeal[0, 1:], np.exp(theirs.params[:3]), rtol=2e-3)
    styles = ours.styles[0, 1:]
    margin = stats.t.ppf(0.975, styles - 1) * theirs.bse[:3] * np.sqrt(styles / (styles - 1))
    np.testing.assert_allclose(np.log(ours.high / ours.appeal)[0, 1:], margin, rtol=0.01)


def test_with_luck_it_is_that_regression_with_a_penalised_effect_for_each_item():
    comparisons, colour, design = small_case(luck=0.3)
    design = np.hstack([design, np.eye(len(colour))[comparisons.item]])
    penalty = np.zeros(design.shape[1])
    penalty[-len(colour) :] = 1 / 0.09 / len(design)
    regression = sm.GLM(
        comparisons.sold, design, sm.families.Poisson(), exposure=comparisons.exposure
    )
    theirs = regression.fit_regularized(alpha=penalty, L1_wt=0)
    ours = fitted(comparisons, colour, luck=0.09)
    np.testing.assert_allclose(ours.appeal[0, 1:], np.exp(theirs.params[:3]), rtol=5e-3)


@pytest.mark.parametrize(("sold", "rate"), [(1, 0.01), (1, 3), (8, 5), (8, 40), (300, 310)])
def test_what_was_wanted_is_a_truncated_poisson(sold, rate):
    counts = np.arange(sold, 2000)
    chances = stats.poisson.pmf(counts, rate) / stats.poisson.sf(sold - 1, rate)
    assert expected_demand(sold, rate) == pytest.approx(chances @ counts, rel=2e-3)


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe(),
        Recipe(replenished=True, sizes=SIZES),
        Recipe(counted_every=4, coupons=0.2, has_launches=False),
        Recipe(**TIGHT),
        Recipe(**TIGHT, counted_before_delivery=True),
    ],
    ids=["bought once", "replenished in sizes", "counted monthly", "tight", "counted before"],
)
def test_no_trap_misleads_it(recipe):
    rows = simulate(0, recipe).appeal().filter(OVERALL)
    assert rows["appeal"].to_list() == pytest.approx(rows["truth"].to_list(), rel=0.12)
    verdicts = dict(rows.select("family", "verdict").rows())
    assert [verdicts[family] for family in ("black", "orange", "pink")] == [
        "under-bought",
        "over-bought",
        "average",
    ]
    assert set(rows["accounted_for"]) == {"style, price, stock"}


def test_intervals_cover_the_truth_and_shuffled_colours_raise_next_to_nothing():
    rows = pl.concat([simulate(seed, styles=300).appeal() for seed in range(10)])
    assert (
        0.9
        <= rows.select(pl.col("truth").is_between("appeal_low", "appeal_high").mean()).item()
        <= 0.98
    )
    rows = pl.concat([simulate(seed, styles=300, shuffled=True).appeal() for seed in range(10)])
    assert rows["verdict"].str.contains("bought|above|below").mean() <= 0.05


def test_without_styles_or_stock_it_says_so_and_gives_no_advice():
    rows = simulate(0, has_styles=False, has_stock=False).appeal().filter(OVERALL)
    assert set(rows.select("verdict", "accounted_for", "styles").rows()) == {
        ("unclear", "price", 0)
    }
    assert rows.filter(family="pink")["appeal_low"].item() > 1.1  # the trap that it cannot see


def test_a_colour_that_sells_from_unrecorded_deliveries_is_never_called_average():
    shop = simulate(0, **TIGHT, styles=500, counted_before_delivery=True)
    shop.tables["stock"] = shop.tables["stock"].drop("received")
    black = shop.appeal().filter(OVERALL, family="black").row(0, named=True)
    assert black["accounted_for"] == "style, price"
    assert black["verdict"] in ("unclear", "above average", "under-bought")


def test_a_slow_colour_is_not_flattered_by_its_markdowns():
    rows = pl.concat([simulate(seed, pace=0.5).appeal() for seed in range(4)])
    orange = rows.filter(OVERALL, family="orange")
    assert (orange["appeal"] / orange["truth"]).mean() == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize(
    "known",
    [{}, {"has_sales_locations": False}, {"has_stock": False, "replenished": True, "cover": 4}],
    ids=["sales and stock", "only stock", "only sales"],
)
def test_a_colour_that_few_shops_carry_is_compared_where_it_was_on_sale(known):
    shop = simulate(0, styles=500, pace=20, locations=LOCATIONS, **known)
    green = shop.appeal().filter(OVERALL, family="green").row(0, named=True)
    assert green["appeal"] == pytest.approx(green["truth"], rel=0.1)
    assert green["verdict"] in ("above average", "under-bought")
    assert "location" in green["accounted_for"]


def test_a_family_of_one_shade_has_the_verdict_of_that_shade():
    tables = simulate(3, styles=200).trends().tables
    shades = tables["shade_appeal"].filter(pl.col("family") != "blue")
    both = shades.join(tables["appeal"], on=["category", "family"], nulls_equal=True)
    assert both.height == 4 * 8
    assert both["verdict"].to_list() == both["verdict_right"].to_list()
