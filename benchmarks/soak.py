"""Kill commands at seeded moments while Polars and DuckDB read, and compare with a clean run.

Each store starts in format 1. Each command is real, with its flows on a Prefect server and its
worker processes, but forked from one warm process, so that kills fall on work and not on imports.
Half are timed by the clock, and half fall between two renames.
"""

import json
import multiprocessing
import os
import random
import shutil
import signal
import threading
import time
from collections import Counter, defaultdict
from contextlib import chdir
from itertools import count
from pathlib import Path
from typing import Any
from unittest import mock

import duckdb
import polars as pl

import dyelot
from benchmarks.inputs import write_sales, write_spectra
from benchmarks.measuring import show
from dyelot.cli.server import starting_server
from dyelot.store.status import store_status
from dyelot.store.transaction import Transaction
from dyelot.store.writer import open_writer
from tests.pictures import write_many
from tests.running import command
from tests.store.fixture import unpack_fixture

KILLS = 200
ATTEMPTS = 3  # at each step, before it is left to finish
TABLES = (
    *("items", "palettes", "listings", "images", "skus"),
    *("spectra", "sales", "trends", "outlook"),
)
STEPS = (
    "migrate",
    "catalogue 01.csv --feed web --date 2025-01-01",
    "spectra spectra-01.csv --dataset lab --date 2025-01-01",
    "sales sales-01.csv --feed web",
    "trends",
    "run job.toml --date 2025-01-03 --since 2025-01-02",
    "undo sales",
    "undo catalogue",
    "repair",
    "catalogue 03.csv --feed web --date 2025-01-04",
)
JOB = """
catalogue = { source = "{date:%d}.csv", feed = "web" }
spectra = { source = "spectra-{date:%d}.csv" }
sales = { source = "sales-{date:%d}.csv", feed = "web" }
"""
State = dict[str, list[int]]
"""The digest of each file of each table."""


def _digests(rows: pl.DataFrame) -> list[int]:
    """Hash each feed's or dataset's rows, in any order, less the columns that hold nothing."""
    by = [name for name in ("feed", "dataset") if name in rows.columns]
    digests = []
    for part in rows.partition_by(by) if by else [rows]:
        part = part.select(
            column for column in part if column.count() and not column.dtype.is_nested()
        )
        plain = part.with_columns(pl.selectors.float().round(6)).cast(pl.String)
        digests.append(sum(plain.hash_rows()) if part.height else 0)
    return sorted(digests)


def _state(store: Path) -> State:
    snapshot = dyelot.Store(store)
    return {name: _digests(snapshot[name].collect()) for name in TABLES}


def _do(step: str, store: Path) -> None:
    verb, _, kind = step.partition(" ")
    if verb in ("migrate", "undo"):
        with open_writer(store):  # as the command would, even where no run is left to undo
            pass
    if verb == "undo":
        runs = dyelot.Store(store).runs.filter(kind=kind, status="completed").collect()
        for run_id in runs.filter(pl.col("source").str.ends_with("03.csv"))["run_id"]:
            command("undo", run_id, "--store", store)
    elif verb != "migrate":
        command(*step.split(), "--store", store)


def _child(step: str, folder: Path, store: Path, fatal_rename: int | None, record: bool) -> None:
    """Do a step. Die at a rename, or `record` the state after each commit."""
    renames, replace, commit = count(), os.replace, Transaction.commit

    def dying(*paths: Any) -> None:
        if next(renames) == fatal_rename:
            os.kill(os.getpid(), signal.SIGKILL)
        replace(*paths)

    def recording(changes: Transaction) -> None:
        commit(changes)
        if record:
            with (folder / "states.jsonl").open("a") as file:
                print(json.dumps(_state(store)), file=file)

    with (
        chdir(folder),
        mock.patch("os.replace", dying),
        mock.patch.object(Transaction, "commit", recording),
    ):
        _do(step, store)
    (folder / "renames").write_text(str(next(renames)))


def _inputs(data: Path, folder: Path) -> None:
    write_many(folder / "photos", 150)
    for day, (first, last) in enumerate([(0, 100), (10, 120), (30, 150)], start=1):
        n = pl.int_range(first, last)
        pl.select(
            id=pl.format("S{}", n * 9),
            sku=pl.format("SKU-{}", n),
            image=pl.format("photos/{}.jpg", n.cast(pl.String).str.zfill(5)),
        ).write_csv(folder / f"{day:02}.csv")
        write_spectra(data, 100 * day, folder / f"spectra-{day:02}.csv")
        write_sales(20_000 * day, 160, folder / f"sales-{day:02}.csv")
    (folder / "job.toml").write_text(JOB)


class Soak:
    """A clean run first, which says what each step may leave behind. Then the kills."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.forks = multiprocessing.get_context("forkserver")
        self.forks.set_forkserver_preload(
            ["benchmarks.soak", "dyelot.flows.job", "dyelot.flows.spectra"]
        )
        self.rng = random.Random(0)
        self.tally = Counter[str]()
        self.kills = Counter[str]()
        self.store = unpack_fixture(1, folder / "clean")
        self.states: dict[str, list[State]] = {}
        self.seconds: dict[str, float] = {}
        self.renames: dict[str, int] = {}

    def attempt(
        self,
        step: str,
        patience: float | None = None,
        rename: int | None = None,
        record: bool = False,
    ) -> int | None:
        process = self.forks.Process(
            target=_child, args=(step, self.folder, self.store, rename, record)
        )
        process.start()
        process.join(patience)
        process.kill()
        process.join()
        return process.exitcode

    def prepare(self, step: str) -> None:
        if step == "repair":
            shutil.rmtree(self.store / "_private")

    def run_clean(self) -> None:
        recorded = self.folder / "states.jsonl"
        for step in STEPS:
            self.prepare(step)
            recorded.write_text(json.dumps(_state(self.store)) + "\n")
            began = time.monotonic()
            assert self.attempt(step, record=True) == 0
            self.seconds[step] = time.monotonic() - began
            self.renames[step] = int((self.folder / "renames").read_text())
            self.states[step] = [json.loads(line) for line in recorded.read_text().splitlines()]

    def run_with_kills(self) -> None:
        self.store = unpack_fixture(1, self.folder / f"store-{self.kills.total()}")
        for step in STEPS:
            self.prepare(step)
            for _ in range(ATTEMPTS):
                if self.rng.random() < 0.5:
                    status = self.attempt(step, patience=self.rng.uniform(0, self.seconds[step]))
                else:
                    status = self.attempt(step, rename=self.rng.randrange(self.renames[step]))
                if status != -signal.SIGKILL:
                    self.tally["runs that failed by themselves"] += status != 0
                    break
                self.kills[step.split()[0]] += 1
                if not self.is_allowed(step):
                    self.tally["wrong snapshots"] += 1
            self.tally["failed reruns"] += self.attempt(step) != 0
            self.tally["ends unlike the clean run's"] += _state(self.store) != self.states[step][-1]
            damage = store_status(self.store, thorough=True)["damage"]
            self.tally["stores that fail their check"] += bool(damage)

    def is_allowed(self, step: str) -> bool:
        """A repeated job may have some steps of its earlier try, so its tables are judged apart."""
        state = _state(self.store)
        if step.startswith("run"):
            return all(
                any(state[name] == clean[name] for clean in self.states[step]) for name in TABLES
            )
        return state in self.states[step]

    def keep_reading(self, done: threading.Event) -> None:
        known = defaultdict(set)
        for state in (state for states in self.states.values() for state in states):
            for name, digests in state.items():
                known[name].update(digests)
        while not done.wait(0.05):
            name, reader = random.choice(TABLES), random.choice(("Polars", "DuckDB"))
            pattern = f"{self.store}/{name}/**/*.parquet"
            try:
                if reader == "Polars":
                    rows = pl.read_parquet(pattern)
                else:
                    rows = duckdb.connect().sql(f"from '{pattern}'").pl()
            except (OSError, duckdb.Error, pl.exceptions.PolarsError):
                self.tally["reads that failed in the middle of a commit"] += 1
                continue
            right = known[name].issuperset(_digests(rows))
            self.tally[f"{reader} reads" if right else "wrong reads"] += 1


def main(data: Path, scratch: Path) -> None:
    """A table that is read must be one that a clean run passes through."""
    _inputs(data, scratch)
    with starting_server() as server, server.connected():
        os.environ.update(server.environment())
        soak = Soak(scratch)
        soak.run_clean()
        done = threading.Event()
        threading.Thread(target=soak.keep_reading, args=(done,), daemon=True).start()
        while soak.kills.total() < KILLS:
            soak.run_with_kills()
        done.set()
    show(["Killed", "times"], [*sorted(soak.kills.items()), ("all", soak.kills.total())])
    show(["Soak", "count"], sorted({"wrong reads": 0, "wrong snapshots": 0, **soak.tally}.items()))
