"""Appeal and plans: against a simulation's truth, and what two real shops went on to sell."""

import datetime as dt
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import dyelot
from benchmarks.measuring import DYELOT, run, show
from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.planning.plan import plan_from
from tests.simulation import LOCATIONS, SIZES, Recipe, full_price_sales, simulate

SEEDS = range(100, 140)  # none that the method was worked out on
SHOPS = {
    "1,400 styles, bought once": Recipe(),
    "replenished weekly, in five sizes": Recipe(replenished=True, sizes=SIZES),
    "counted monthly, with coupons and noisy weeks": Recipe(
        counted_every=4, coupons=0.2, noise=0.3
    ),
    "a tenth of the pace, in five sizes": Recipe(pace=0.4, sizes=SIZES),
    "ten locations, with returns": Recipe(styles=500, pace=20, locations=LOCATIONS, returns=0.1),
    "ten locations, known only to the stock": Recipe(
        styles=500, pace=20, locations=LOCATIONS, has_sales_locations=False
    ),
    "100 styles": Recipe(styles=100),
    "no stock and no launch dates": Recipe(has_stock=False, has_launches=False),
}
REAL_SHOPS = {
    "shop": ("catalogue.csv", "transactions.csv"),
    "visuelle": ("products.csv", "sales.csv"),
}
SEASONS = {
    "shop": [("2019-09-01", "2020-02-29"), ("2020-03-01", "2020-08-31")],
    "visuelle": [("2018-03-01", "2018-08-31"), ("2018-09-01", "2019-02-28")],
}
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
        verdicts=pl.col("verdict").str.contains("bought|above|below").mean(),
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


def coverage(planned: pl.DataFrame, real: pl.DataFrame, keys: list[str]) -> float:
    """Return how often the range holds what sold, in the rows that are planned five units."""
    sold = real.group_by(keys).agg(real=pl.sum("units"))
    rows = planned.filter(pl.col("units") >= 5).join(sold, on=keys, how="left")
    holds = pl.col("real").fill_null(0).is_between("low", "high")
    return rows.select(holds.mean().fill_null(np.nan)).item()


def backtest(store: dyelot.Store, first: str, last: str) -> list[float]:
    """Plan a season from the sales before it, and compare that with what sold."""
    season = DateRange(dt.date.fromisoformat(first), dt.date.fromisoformat(last))
    sold = store.sales.join(store.skus, on="sku").join(store.items, on="item_id")
    sold = sold.drop_nulls("family").rename({"quantity": "units"}).collect()
    date, next_year = pl.col("date"), pl.col("date").dt.offset_by("1y")
    real = sold.filter(date.is_between(*season))
    last_year = sold.filter(next_year.is_between(*season))
    twelve_months = sold.filter(date < season.first, next_year >= season.first)
    by_family, by_shade, by_item = (
        plan_from(store.table, season, real["units"].sum(), by=by).rows
        for by in ("family", "shade", "item")
    )
    return [
        *(miss(mix, real, ["family"]) for mix in (last_year, twelve_months, by_shade, by_item)),
        coverage(by_family, real, ["category", "family"]),
        coverage(by_shade, real, ["category", "family", "shade"]),
        coverage(by_item, real, ["item_id"]),
    ]


def main(data: Path, scratch: Path) -> None:
    """Print three tables."""
    header = ["Shop", "mean error", "within 10%", "covered", "by category", "shuffled: verdicts"]
    show([*header, "intervals"], ((name, *appeal(recipe)) for name, recipe in SHOPS.items()))
    header = ["Shop", "last year's mix", "plan", "gain", "seeds won", "in range"]
    show(header, ((name, *plans(recipe)) for name, recipe in SHOPS.items()))
    rows = []
    for name, (listing, sales) in REAL_SHOPS.items():
        run(DYELOT, "catalogue", data / name / listing, "--store", scratch / name)
        run(DYELOT, "sales", data / name / sales, "--store", scratch / name)
        store = dyelot.Store(scratch / name)
        rows += [(name, *days, *backtest(store, *days)) for days in SEASONS[name]]
    header = ["Shop", "from", "to", "last year", "12 months", "plan", "by item"]
    show([*header, "in range: families", "shades", "items"], rows)
