"""Kill runs at seeded moments while Polars and DuckDB read, and compare the end with a clean run.

Each run is a fork of one warm process, without Prefect, so that kills fall on the work and not on
start-up. Half are timed by the clock, and half fall between two renames of a commit.
"""

import multiprocessing
import os
import random
import signal
import threading
import time
from collections import Counter
from itertools import count
from pathlib import Path
from typing import Any
from unittest import mock

import duckdb
import polars as pl

import dyelot
from benchmarks.inputs import write_sales, write_spectra
from benchmarks.measuring import show
from dyelot.jobs.undo import undo
from tests.pictures import write_many
from tests.running import load, reduce, sell, trends

KILLS = 200
TABLES = (
    "items",
    "palettes",
    "listings",
    "images",
    "skus",
    "spectra",
    "sales",
    "trends",
    "outlook",
)
STEPS = (
    "catalogue 1",
    "spectra 1",
    "sales 1",
    "trends 1",
    "catalogue 2",
    "sales 2",
    "spectra 2",
    "trends 2",
    "undo sales",
    "undo catalogue",
)


def _step(step: str, folder: Path, store: Path, renames: int | None) -> None:
    kind, which = step.split()
    settings, seen, replace = dyelot.Settings(store=str(store)), count(), os.replace

    def fatal(*paths: Any) -> None:
        if next(seen) == renames:
            os.kill(os.getpid(), signal.SIGKILL)
        replace(*paths)

    with mock.patch("os.replace", fatal):
        if kind == "catalogue":
            load(folder / f"{which}.csv", store, int(which))
        elif kind == "sales":
            sell(folder / f"sales-{which}.csv", store)
        elif kind == "trends":
            trends(store)
        elif kind == "spectra":
            reduce(folder / f"spectra-{which}.csv", store)
        else:
            runs = dyelot.Store(store).runs.filter(kind=which, status="completed").collect()
            for run_id in runs.filter(pl.col("source").str.ends_with("2.csv"))["run_id"]:
                undo(run_id, settings)


def _digest(rows: pl.DataFrame) -> int:
    return sum(
        rows.select(pl.selectors.string(), pl.selectors.integer().cast(pl.Int64)).hash_rows()
    )


def _state(store: Path) -> dict[str, int]:
    snapshot = dyelot.Store(store)
    return {name: _digest(snapshot[name].collect()) for name in TABLES}


def _read(store: Path, name: str, reader: str) -> pl.DataFrame:
    pattern = f"{store}/{name}/**/*.parquet"
    return (
        pl.read_parquet(pattern)
        if reader == "Polars"
        else duckdb.connect().sql(f"from '{pattern}'").pl()
    )


def _inputs(data: Path, folder: Path) -> None:
    write_many(folder / "photos", 150)
    for which, (first, last) in {1: (0, 100), 2: (30, 150)}.items():
        n = pl.int_range(first, last)
        pl.select(
            id=pl.format("S{}", n * 9),
            sku=pl.format("SKU-{}", n),
            image=pl.format("photos/{}.jpg", n.cast(pl.String).str.zfill(5)),
        ).write_csv(folder / f"{which}.csv")
        write_spectra(data, 100 * which, folder / f"spectra-{which}.csv")
        write_sales(20_000 * which, 160, folder / f"sales-{which}.csv")


def main(data: Path, scratch: Path) -> None:
    """A table that is read must be one that a clean run passes through."""
    forks, rng = multiprocessing.get_context("forkserver"), random.Random(0)
    forks.set_forkserver_preload(["benchmarks.soak", "dyelot.tasks.spectra", "tests.warm"])
    _inputs(data, scratch)

    def attempt(
        step: str, store: Path, patience: float | None = None, renames: int | None = None
    ) -> int | None:
        process = forks.Process(target=_step, args=(step, scratch, store, renames))
        process.start()
        process.join(patience)
        process.kill()
        process.join()
        return process.exitcode

    durations, states = {}, [dict.fromkeys(TABLES, 0)]
    for step in STEPS:
        began = time.monotonic()
        assert attempt(step, scratch / "clean") == 0
        durations[step] = time.monotonic() - began
        states.append(_state(scratch / "clean"))
    tally, stores, done = Counter[str](), [scratch / "clean"], threading.Event()

    def keep_reading() -> None:
        while not done.wait(0.02):
            name, reader = random.choice(TABLES), random.choice(("Polars", "DuckDB"))
            try:
                right = _digest(_read(stores[-1], name, reader)) in [
                    state[name] for state in states
                ]
                tally[f"{reader} reads" if right else "wrong reads"] += 1
            except (OSError, duckdb.Error, pl.exceptions.PolarsError):
                tally["reads that failed, as a file was replaced under them"] += (
                    stores[-1] / "runs"
                ).exists()

    threading.Thread(target=keep_reading, daemon=True).start()
    while tally["kills"] < KILLS:
        stores.append(store := scratch / f"store-{len(stores)}")
        for number, step in enumerate(STEPS):
            for _ in range(5):
                moment = (
                    {"patience": rng.uniform(0, durations[step])}
                    if rng.random() < 0.5
                    else {"renames": rng.randrange(14)}
                )
                tally["kills"] += attempt(step, store, **moment) == -signal.SIGKILL
                tally["wrong snapshots"] += (store / "dyelot.json").exists() and _state(
                    store
                ) not in states[number : number + 2]
            tally["failed reruns"] += attempt(step, store) != 0
            tally["states unlike the clean run's"] += _state(store) != states[number + 1]
    done.set()
    show(["Soak", "count"], sorted(({"wrong reads": 0} | tally).items()))
