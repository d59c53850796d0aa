"""Kill commands at seeded moments while Polars and DuckDB read, and compare with a clean run.

Each store starts in format 1, in a folder or in a bucket. Each command is real, with its flows on a
Prefect server and its worker processes, but forked from one warm process, so that kills fall on
work and not on imports. Half are timed by the clock, and half fall between two writes. Writers also
race each other, and in a bucket, some are paused past their lease and some uploads fail.
"""

import json
import multiprocessing
import os
import random
import signal
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path
from typing import Any
from unittest import mock

import duckdb
import fsspec
import polars as pl

import dyelot
from benchmarks.inputs import write_sales, write_spectra
from benchmarks.measuring import show
from dyelot.cli.server import starting_server
from dyelot.io.remote.object_store import ObjectStore
from dyelot.io.urls import is_url
from dyelot.store import lease
from dyelot.store.status import store_status
from dyelot.store.transaction import Transaction
from dyelot.store.writer import open_writer
from tests.pictures import write_many
from tests.running import command
from tests.s3_proxy import s3_proxy
from tests.servers import aws_variables, new_bucket, s3_server
from tests.spectral.lab import mill
from tests.store.fixture import unpack_fixture

KILLS = 250  # for each kind of store
LEASE_SECONDS = 1.5
RACERS = 3
UPLOAD_FAILURE_RATE = 0.02
ATTEMPTS = 3  # at each step, before it is left to finish
TABLES = (
    *("items", "palettes", "listings", "images", "skus"),
    *("spectra", "sales", "stock", "batches", "trends", "outlook"),
)
STEPS = (
    "migrate",
    "catalogue 01.csv --feed web --date 2025-01-01",
    "spectra spectra-01.csv --dataset lab --date 2025-01-01",
    "sales sales-01.csv --feed web",
    "stock stock.csv --feed web --date 2025-01-01",
    "qc lab.csv --date 2025-01-01",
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


def _state(store: str) -> State:
    snapshot = dyelot.Store(store)
    return {name: _digests(snapshot[name].collect()) for name in TABLES}


def _do(step: str, store: str) -> None:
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


def _child(step: str, folder: Path, store: str, fatal_write: int | None, record: bool) -> None:
    """Do a step on a worker with an empty cache. Die at a write, or `record` each commit."""
    writes, commit = count(), Transaction.commit
    os.environ["DYELOT_HOME"] = tempfile.mkdtemp(dir=folder / "homes")
    lease.LEASE_SECONDS = LEASE_SECONDS

    def dying(write: Callable[..., Any]) -> Callable[..., Any]:
        def die_or_write(*arguments: Any) -> Any:
            if next(writes) == fatal_write:
                os.kill(os.getpid(), signal.SIGKILL)
            return write(*arguments)

        return die_or_write

    def recording(changes: Transaction) -> None:
        commit(changes)
        if record:
            with (folder / "states.jsonl").open("a") as file:
                print(json.dumps(_state(store)), file=file)

    in_bucket = {name: dying(getattr(ObjectStore, name)) for name in ("upload", "copy", "delete")}
    with (
        chdir(folder),
        mock.patch.multiple(ObjectStore, **in_bucket)
        if is_url(store)
        else mock.patch("os.replace", dying(os.replace)),
        mock.patch.object(Transaction, "commit", recording),
    ):
        _do(step, store)
    (folder / "writes").write_text(str(next(writes)))


def _send(number: signal.Signals, processes: list[Any]) -> None:
    for process in processes:
        with suppress(ProcessLookupError):  # it has just finished
            os.kill(process.pid, number)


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
    (folder / "patient.toml").write_text("wait = 60")
    (folder / "stock.csv").write_text("sku,stock\n" + "".join(f"SKU-{n},{n}\n" for n in range(160)))
    lots = [(f"lot {n},Navy", mill.lot(mill.NAVY, n)) for n in range(20)]
    (folder / "lab.csv").write_text(mill.wide([("Navy,", mill.NAVY), *lots]))
    (folder / "homes").mkdir()


class Soak:
    """A clean run first, which says what each step may leave behind. Then the kills."""

    def __init__(self, folder: Path, bucket: Any | None) -> None:
        """`bucket` is a file system from `new_bucket`, or None for stores in folders."""
        self.folder, self.bucket = folder, bucket
        self.forks = multiprocessing.get_context("forkserver")
        self.forks.set_forkserver_preload(
            ["benchmarks.soak", "dyelot.flows.job", "dyelot.flows.spectra", "dyelot.flows.trends"]
        )
        self.rng = random.Random(0)
        self.tally = Counter[str]()
        self.kills = Counter[str]()
        self.store = self.new_store()
        self.states: dict[str, list[State]] = {}
        self.seconds: dict[str, float] = {}
        self.writes: dict[str, int] = {}

    def new_store(self) -> str:
        store = unpack_fixture(1, Path(tempfile.mkdtemp(dir=self.folder)))
        if self.bucket is None:
            return str(store)
        url = f"s3://{self.bucket.bucket}/{store.parent.name}"
        self.bucket.put(f"{store}/", url, recursive=True)
        return url

    def start(self, step: str, write: int | None = None, record: bool = False) -> Any:
        process = self.forks.Process(
            target=_child, args=(step, self.folder, self.store, write, record)
        )
        process.start()
        return process

    def attempt(self, step: str, patience: float | None = None, **options: Any) -> int | None:
        process = self.start(step, **options)
        process.join(patience)
        process.kill()
        process.join()
        return process.exitcode

    def prepare(self, step: str) -> None:
        if step == "repair":
            (self.bucket or fsspec.filesystem("file")).rm(f"{self.store}/_private", recursive=True)

    def run_clean(self) -> None:
        recorded = self.folder / "states.jsonl"
        for step in STEPS:
            self.prepare(step)
            recorded.write_text(json.dumps(_state(self.store)) + "\n")
            began = time.monotonic()
            assert self.attempt(step, record=True) == 0, step
            self.seconds[step] = time.monotonic() - began
            self.writes[step] = int((self.folder / "writes").read_text())
            self.states[step] = [json.loads(line) for line in recorded.read_text().splitlines()]

    def run_with_kills(self) -> None:
        self.store = self.new_store()
        for step in STEPS:
            self.prepare(step)
            for _ in range(ATTEMPTS):
                committed = self.completed_runs()
                if self.rng.random() < 0.5:
                    status = self.attempt(step, patience=self.rng.uniform(0, self.seconds[step]))
                else:
                    status = self.attempt(step, write=self.rng.randrange(self.writes[step]))
                if status != -signal.SIGKILL:
                    self.tally["runs that failed by themselves"] += status != 0
                    break
                self.kills[step.split()[0]] += 1
                self.tally["wrong snapshots"] += not self.is_allowed(step)
                self.tally["committed runs lost"] += len(committed - self.completed_runs())
            self.tally["failed reruns"] += self.attempt(step) != 0
            self.tally["ends unlike the clean run's"] += _state(self.store) != self.states[step][-1]
            self.check_files()

    def check_files(self) -> None:
        self.tally["stores that fail their check"] += bool(
            store_status(self.store, thorough=True)["damage"]
        )

    def completed_runs(self) -> set[str]:
        query = "select run_id from runs where status in ('completed', 'undone')"
        return set(dyelot.Store(self.store).sql(query)["run_id"])

    def race(self) -> None:
        """Start several loads at once. In a bucket, pause some until a lease has lapsed."""
        feeds = [f"racer-{self.tally['racing writers'] + n}" for n in range(RACERS)]
        racers = [
            self.start(f"sales sales-01.csv --feed {feed} --config patient.toml") for feed in feeds
        ]
        self.tally["racing writers"] += RACERS
        if self.bucket:
            time.sleep(self.rng.uniform(0.3, 2))
            paused = [racer for racer in racers[:2] if racer.is_alive()]
            _send(signal.SIGSTOP, paused)
            time.sleep(2 * LEASE_SECONDS + 1)
            _send(signal.SIGCONT, paused)
            self.tally["writers paused past a lease"] += len(paused)
        for racer in racers:
            racer.join()
        lines = dict(
            dyelot.Store(self.store).sql("select feed, count(*) from sales group by 1").rows()
        )
        for feed, racer in zip(feeds, racers, strict=True):
            self.tally["racers that lost their lease"] += racer.exitcode != 0
            self.tally["committed runs lost"] += racer.exitcode == 0 and feed not in lines
            self.tally["wrong snapshots"] += lines.get(feed, 20_000) != 20_000
        self.check_files()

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
        while not done.wait(0.1):
            name, reader = random.choice(TABLES), random.choice(("Polars", "DuckDB"))
            pattern = f"{self.store}/{name}/**/*.parquet"
            try:
                if reader == "Polars":
                    rows = pl.read_parquet(
                        pattern, storage_options={"aws_allow_http": "true"} if self.bucket else None
                    )
                else:
                    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
                        if self.bucket:
                            database.register_filesystem(self.bucket)
                        rows = database.sql(f"from '{pattern}'").pl()
            except (OSError, duckdb.Error, pl.exceptions.PolarsError):
                self.tally["reads that failed, as before a migration or in a commit"] += 1
                continue
            right = known[name].issuperset(_digests(rows))
            self.tally[f"{reader} reads" if right else "wrong reads"] += 1

    def run(self) -> None:
        self.run_clean()
        done = threading.Event()
        reader = threading.Thread(target=self.keep_reading, args=(done,), daemon=True)
        reader.start()
        while self.kills.total() < KILLS:
            self.run_with_kills()
        done.set()
        reader.join()
        for _ in range(20):
            self.race()


def main(data: Path, scratch: Path) -> None:
    """A table that is read must be one that a clean run passes through."""
    _inputs(data, scratch)
    failed_uploads = count()

    def fail_some_uploads(request: Any) -> int | None:
        if request.command != "PUT" or random.random() > UPLOAD_FAILURE_RATE:
            return None
        next(failed_uploads)
        return 503

    with (
        starting_server() as server,
        server.connected(),
        s3_server(scratch) as endpoint,
        s3_proxy(endpoint, fail_some_uploads) as proxy,
    ):
        os.environ.update(server.environment() | aws_variables(proxy.url))
        for title, bucket in {"In a bucket": new_bucket(endpoint), "In a folder": None}.items():
            soak = Soak(scratch, bucket)
            soak.run()
            show(["Killed", "times"], [*sorted(soak.kills.items()), ("all", soak.kills.total())])
            show([title, "count"], sorted({"wrong reads": 0, **soak.tally}.items()))
    print(f"{next(failed_uploads):,} uploads failed.")
