"""The estimator against statsmodels, and against the truth of a simulated shop."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

from dyelot.analysis.demand.appeal import AppealModel
from dyelot.analysis.demand.contests import Contests
from dyelot.analysis.demand.sellouts import wanted
from tests.simulation import SIZES, Recipe, simulate

OVERALL = pl.col("category").is_null()
TIGHT = {"replenished": True, "delivered_every": 2, "cover": 0.9, "pace": 15}
APPEALS = np.array([1.0, 1.5, 0.6, 1.2])


def small_case(luck):
    """Twelve styles of three colourways, of which some sit out a week, or have sizes missing."""
    rng = np.random.default_rng(0)
    colour = np.concatenate([rng.permutation(len(APPEALS))[:3] for _ in range(12)])
    strength = APPEALS[colour] * rng.lognormal(0, luck, len(colour))
    rows = []
    for contest in range(12 * 5):
        level = rng.lognormal(2.5, 0.5)
        for item in np.sort(contest // 5 * 3 + rng.permutation(3)[: rng.integers(2, 4)]):
            exposure = rng.choice([1, 1, 0.5])
            rows.append((contest, item, exposure, rng.poisson(level * exposure * strength[item])))
    contest, item, exposure, units = np.array(rows).T
    contest, item = contest.astype(int), item.astype(int)
    contests = Contests.empty(0, 0)._replace(
        sizes=np.bincount(contest).astype(np.int32),
        item=item.astype(np.int32),
        exposure=exposure.astype(np.float32),
        units=units.astype(np.float32),
        sell_outs=np.zeros(len(item), np.int32),
    )
    design = np.hstack([np.eye(len(APPEALS))[colour[item]][:, 1:], np.eye(12 * 5)[contest]])
    return contests, colour, design


def fitted(contests, colour, luck):
    """Fit with the first colour as nearly all of the range, so the others are set against it."""
    model = AppealModel(contests, np.arange(len(colour)) // 3, luck)
    return model.fit(np.zeros_like(colour), colour, np.array([[1e9, 1, 1, 1]]))


def test_without_luck_it_is_a_poisson_regression_with_errors_clustered_by_style():
    contests, colour, design = small_case(luck=0.3)
    regression = sm.GLM(contests.units, design, sm.families.Poisson(), exposure=contests.exposure)
    by_style = {"groups": contests.item // 3, "use_correction": False}
    theirs = regression.fit(cov_type="cluster", cov_kwds=by_style)
    ours = fitted(contests, colour, luck=0.0)
    np.testing.assert_allclose(ours.appeal[0, 1:], np.exp(theirs.params[:3]), rtol=2e-3)
    styles = ours.styles[0, 1:]
    margin = stats.t.ppf(0.975, styles - 1) * theirs.bse[:3] * np.sqrt(styles / (styles - 1))
    np.testing.assert_allclose(np.log(ours.high / ours.appeal)[0, 1:], margin, rtol=0.01)


def test_with_luck_it_is_that_regression_with_a_penalised_effect_for_each_item():
    contests, colour, design = small_case(luck=0.3)
    design = np.hstack([design, np.eye(len(colour))[contests.item]])
    penalty = np.zeros(design.shape[1])
    penalty[-len(colour) :] = 1 / 0.09 / len(design)
    regression = sm.GLM(contests.units, design, sm.families.Poisson(), exposure=contests.exposure)
    theirs = regression.fit_regularized(alpha=penalty, L1_wt=0)
    ours = fitted(contests, colour, luck=0.09)
    np.testing.assert_allclose(ours.appeal[0, 1:], np.exp(theirs.params[:3]), rtol=5e-3)


@pytest.mark.parametrize(("sold", "rate"), [(1, 0.01), (1, 3), (8, 5), (8, 40), (300, 310)])
def test_what_was_wanted_is_a_truncated_poisson(sold, rate):
    counts = np.arange(sold, 2000)
    chances = stats.poisson.pmf(counts, rate) / stats.poisson.sf(sold - 1, rate)
    mean = chances @ counts
    assert wanted(sold, rate) == pytest.approx((mean, chances @ (counts - mean) ** 2), rel=2e-3)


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
    assert rows["appeal"].to_list() == pytest.approx(rows["truth"].to_list(), rel=0.1)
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
    assert rows["verdict"].str.ends_with("bought").mean() <= 0.05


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
    assert black["verdict"] in ("unclear", "under-bought")


def test_a_slow_colour_is_not_flattered_by_its_markdowns():
    rows = pl.concat([simulate(seed, pace=0.5).appeal() for seed in range(4)])
    orange = rows.filter(OVERALL, family="orange")
    assert (orange["appeal"] / orange["truth"]).mean() == pytest.approx(1, abs=0.06)
