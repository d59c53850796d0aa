"""Appeal and plans: against a simulation's truth, and what the real shop went on to sell."""

import datetime as dt
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import dyelot
from benchmarks.measuring import DYELOT, run, show
from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.planning.plan import plan_from
from tests.simulation import SIZES, Recipe, full_price_sales, simulate

SEEDS = range(100, 140)  # none that the method was worked out on
SHOPS = {
    "1,400 styles, bought once": Recipe(),
    "replenished weekly, in five sizes": Recipe(replenished=True, sizes=SIZES),
    "counted monthly, with coupons and noisy weeks": Recipe(
        counted_every=4, coupons=0.2, noise=0.3
    ),
    "a tenth of the pace, in five sizes": Recipe(pace=0.4, sizes=SIZES),
    "100 styles": Recipe(styles=100),
    "no stock and no launch dates": Recipe(has_stock=False, has_launches=False),
}
SEASONS = [
    DateRange(dt.date(2019, 9, 1), dt.date(2020, 2, 29)),
    DateRange(dt.date(2020, 3, 1), dt.date(2020, 8, 31)),
]
OVERALL = pl.col("category").is_null()


def appeal(recipe: Recipe) -> list[float]:
    """Return the errors of families' appeals, their intervals' coverage, and false findings."""
    rows = pl.concat([simulate(seed, recipe).appeal() for seed in SEEDS])
    error = (pl.col("appeal") / pl.col("truth") - 1).abs().filter(OVERALL)
    covers = pl.col("truth").is_between("appeal_low", "appeal_high")
    figures = rows.select(
        mean=error.mean(),
        within=(error <= 0.1).mean(),
        overall=covers.filter(OVERALL).mean(),
        by_category=covers.filter(~OVERALL).mean(),
    )
    shuffled = replace(recipe, shuffled=True)
    rows = pl.concat([simulate(seed, shuffled).appeal() for seed in SEEDS])
    false = rows.select(
        verdicts=pl.col("verdict").str.ends_with("bought").mean(),
        intervals=1 - pl.lit(1).is_between("appeal_low", "appeal_high").mean(),
    )
    return [*figures.row(0), *false.row(0)]


def plans(recipe: Recipe) -> list[float]:
    """Return the share of a buy that sells at full price, by last year's mix and by the plan."""
    shares = np.array([full_price_sales(seed, recipe) for seed in SEEDS[:20]])
    mix, planned, covered = shares.mean(axis=0)
    return [mix, planned, planned / mix - 1, (shares[:, 1] > shares[:, 0]).mean(), covered]


def miss(shares: pl.DataFrame, real: pl.DataFrame, keys: list[str]) -> float:
    """Return the total variation within categories, weighted by what each really sold."""
    sums = [rows.group_by("category", *keys).agg(pl.sum("units")) for rows in (real, shares)]
    both = sums[0].join(sums[1], on=["category", *keys], how="full", coalesce=True).fill_null(0)
    part, other = ((pl.col(n) / pl.sum(n)).fill_nan(0) for n in ("units", "units_right"))
    by_category = both.group_by("category").agg(
        pl.sum("units"), miss=(part - other).abs().sum() / 2
    )
    return by_category.select(pl.col("miss").dot("units") / pl.sum("units")).item()


def backtests(store: dyelot.Store) -> list[tuple]:
    """Plan each season from the sales before it."""
    sold = store.sales.join(store.skus, on="sku").join(store.items, on="item_id")
    sold = sold.drop_nulls("family").rename({"quantity": "units"}).collect()
    rows = []
    for season in SEASONS:
        real = sold.filter(pl.col("date").is_between(*season))
        before = sold.filter(pl.col("date").dt.offset_by("1y").is_between(*season))
        planned = plan_from(store.table, season, real["units"].sum()).rows
        cells = real.group_by("category", "family", "shade").agg(real=pl.sum("units"))
        outcome = planned.join(cells, on=["category", "family", "shade"], how="left").fill_null(0)
        covered = outcome.filter(pl.col("units") >= 5).select(
            pl.col("real").is_between("low", "high").mean()
        )
        misses = [
            miss(shares, real, keys)
            for keys in (["family"], ["family", "shade"])
            for shares in (before, planned)
        ]
        rows.append((f"{season.first} to {season.last}", *misses, covered.item()))
    return rows


def main(data: Path, scratch: Path) -> None:
    """Print three tables."""
    header = ["Shop", "mean error", "within 10%", "covered", "by category", "shuffled: verdicts"]
    show([*header, "intervals"], ((name, *appeal(recipe)) for name, recipe in SHOPS.items()))
    header = ["Shop", "last year's mix", "plan", "gain", "seeds won", "in range"]
    show(header, ((name, *plans(recipe)) for name, recipe in SHOPS.items()))
    run(DYELOT, "catalogue", data / "shop/catalogue.csv", "--store", scratch)
    run(DYELOT, "sales", data / "shop/transactions.csv", "--store", scratch)
    header = ["Season", "families: last year", "plan", "shades: last year", "plan", "in range"]
    show(header, backtests(dyelot.Store(scratch)))
