"""Verdicts and forecasts on H&M's sales, and the forecaster on the HERMES series."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl
from statsmodels.tsa.holtwinters import ExponentialSmoothing

import dyelot
from benchmarks.measuring import DYELOT, run, show
from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.demand.shop import gather_shop
from dyelot.analysis.trends.facts import Facts, gather_facts
from dyelot.analysis.trends.forecaster import (
    backtest,
    forecast,
    forecast_shares,
    interval_half_widths,
)
from dyelot.analysis.trends.outlook import outlook_table
from dyelot.settings import TrendsSettings

SHUFFLES = 100


def _facts(store: dyelot.Store, items: pl.DataFrame) -> Facts:
    calendar = SalesCalendar(
        TrendsSettings(), store.sales.group_by("date").len().collect(), dt.date.today()
    )

    def read(name: str) -> pl.LazyFrame:
        return items.lazy() if name == "items" else store.table(name)

    return gather_facts(gather_shop(read, store.sales), calendar)


def _verdicts(sources: dict[str, Facts]) -> None:
    overall = [
        outlook_table(facts, ["family"]).filter(pl.col("category").is_null())
        for facts in sources.values()
    ]
    cells = [
        [
            f"{verdict} {100 * change:+.1f}"
            for verdict, change in rows.select("verdict", "change").rows()
        ]
        for rows in overall
    ]
    show(["Family", *sources], zip(overall[0]["family"], *cells, strict=True))


def _false_alarms(store: dyelot.Store, items: pl.DataFrame) -> None:
    shuffled = (items.with_columns(pl.col("family").shuffle(seed)) for seed in range(SHUFFLES))
    rows = pl.concat(outlook_table(_facts(store, own), ["family"]) for own in shuffled).filter(
        pl.col("verdict") != "too_few"
    )
    alarms, missed = (
        rows["verdict"].is_in(["rising", "falling"]).mean(),
        ((rows["change_low"] > 0) | (rows["change_high"] < 0)).mean(),
    )
    print(
        f"Colours shuffled {SHUFFLES} times: {alarms:.2%} of verdicts rise or fall, and "
        f"{missed:.1%} of 95% intervals miss zero.\n"
    )


def _forecasts(sources: dict[str, Facts]) -> None:
    rows = []
    for name, facts in sources.items():
        complete = facts.calendar.complete
        sold = facts.sold.filter(
            ~pl.col("family").str.starts_with("un"),
            pl.col("number").is_between(complete[0], complete[-1]),
        )
        units = (
            sold.pivot("family", index="number", values="units", aggregate_function="sum")
            .sort("number")[:, 1:]
            .to_numpy()
        )
        shares, covered = units / units.sum(axis=1, keepdims=True), np.full((len(units), 6), np.nan)
        for origin in range(12, len(shares)):
            expected, truth = forecast_shares(shares[:origin], 12, 6), shares[origin : origin + 6]
            inside = (
                np.abs(expected[: len(truth)] - truth)
                <= interval_half_widths(backtest(shares[:origin], 12, 6), expected)[: len(truth)]
            )
            covered[origin, : len(truth)] = inside.mean(axis=1)
        trial = backtest(shares, 12, 6)
        for step in (0, 2, 5):
            rows.append(
                (
                    name,
                    step + 1,
                    *(100 * np.nanmean(misses[:, step]) for misses in trial[:3]),
                    np.nanmean(covered[:, step]),
                )
            )
    show(
        [
            "Families from",
            "months ahead",
            "miss in points",
            "last value",
            "last year",
            "80% intervals cover",
        ],
        rows,
    )


def _hermes(data: Path) -> None:
    series = pl.read_csv(data / "sales/hermes-100.csv")[:, 1:].to_numpy()
    seen, held = series[:-52], series[-52:]
    guesses = {
        "dyelot": forecast(seen, 52, 52),
        "the same week last year": seen[-52:],
        "statsmodels' Holt-Winters": np.array(
            [
                ExponentialSmoothing(1e3 * y, seasonal="add", seasonal_periods=52)
                .fit()
                .forecast(52)
                / 1e3
                for y in seen.T
            ]
        ).T,
    }
    scale = np.abs(seen[52:] - seen[:-52]).mean(axis=0)
    show(
        ["HERMES, last 52 weeks", "MASE"],
        (
            (name, float((np.abs(guess - held).mean(axis=0) / scale).mean()))
            for name, guess in guesses.items()
        ),
    )


def main(data: Path, scratch: Path) -> None:
    """Run the shop from its photos with the commands, then set its labels beside that."""
    run(DYELOT, "catalogue", data / "shop/catalogue.csv", "--store", scratch)
    run(DYELOT, "sales", data / "shop/transactions.csv", "--store", scratch)
    store, labels = dyelot.Store(scratch), pl.read_csv(data / "shop/labels.csv", infer_schema=False)
    items = store.items.collect()
    labelled = items.drop("family").join(
        labels.select("family", item_id="article_id"), on="item_id", how="left"
    )
    sources = {"photos": _facts(store, items), "labels": _facts(store, labelled)}
    _verdicts(sources)
    _false_alarms(store, items)
    _forecasts(sources)
    _hermes(data)
