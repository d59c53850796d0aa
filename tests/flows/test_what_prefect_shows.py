"""What a real Prefect server records of each flow: tasks, logs, artifacts, assets and names."""

import json
import logging
import weakref
from pathlib import Path

import pytest
from prefect import Task
from prefect.events.worker import EventsWorker
from prefect.utilities.collections import visit_collection

from dyelot import InputError, Settings, flows
from dyelot.products.catalogues import sources
from dyelot.store.schemas import TREND_TABLES
from dyelot.store.transaction import Transaction
from dyelot.tasks import publish
from tests.curves import dyed, wide
from tests.pictures import BLUE, RED, write_shirts
from tests.prefect_runs import record
from tests.running import day, load, sell, write
from tests.spectral.lab import mill
from tests.store.fixture import unpack_fixture

pytestmark = pytest.mark.usefixtures("server")

PUBLISHING = ["build-tables", "publish-tables"]
TASKS = {
    "catalogue": [
        *("fetch-files", "read-colour-rules", "read-listing", "measure-photos"),
        *("measure-photos-batch", "record-listing", *PUBLISHING),
    ],
    "spectra": [
        *("fetch-files", "read-spectra", "fit-models", "reduce-spectra"),
        *("reduce-spectra-batch", "record-spectra", *PUBLISHING),
    ],
    "qc": ["fetch-files", "read-measurements", "record-measurements", *PUBLISHING],
    "sales": ["fetch-files", "read-sales", "record-sales", *PUBLISHING],
    "stock": ["fetch-files", "read-stock", "record-stock", *PUBLISHING],
    "trends": ["model-demand", "build-trend-tables", "write-report", "publish-tables"],
}
SALES = "date,sku\n2024-01-01,a\n2024-01-02,b\n"


@pytest.fixture
def job(tmp_path, store):
    """Settings with a small source for every kind of load, and a listing with a missing photo."""
    write_shirts(tmp_path, a=RED, b=BLUE)
    standard = mill.random_curve(0)
    lab = [mill.record("navy", None, standard), mill.record("navy", "lot 1", standard * 0.5)]
    files = {
        "catalogue": write(tmp_path / "items.csv", "id,image\na,a.png\nb,b.png\nc,gone.png\n"),
        "spectra": write(tmp_path / "spectra.csv", wide(dyed(30))),
        "qc": write(tmp_path / "lab.qtx", "".join(lab)),
        "sales": write(tmp_path / "sales.csv", SALES),
        "stock": write(tmp_path / "stock.csv", "sku,on hand\na,3\n"),
    }
    settings = Settings(store=store, workers=1)
    settings = settings.override(**{kind: {"source": path} for kind, path in files.items()})
    return settings.override(spectra={"dataset": "dyes"}, sales={"feed": "web/shop 100%"})


def run_alone(kind, job):
    if kind == "trends":
        sell(job.sales.source, job.store)
        return record(flows.trends_flow, settings=job)
    return record(getattr(flows, f"{kind}_flow"), settings=job, date=day(2))


@pytest.mark.parametrize("kind", TASKS)
def test_each_flow_shows_its_tasks_logs_and_summary(kind, job):
    run = run_alone(kind, job)
    assert run.task_names == TASKS[kind]
    assert all(task.state.is_completed() for task in run.task_runs)
    by_name = dict(zip(run.task_names, run.task_runs, strict=True))
    assert by_name["publish-tables"].task_inputs["run"], "the graph joins it to the step before"
    (summary,) = run.artifacts_of("markdown")
    assert summary.description == f"Run {run.result.run_id}"
    task_ids = {task.id for task in run.task_runs}
    from_steps = [log for log in run.logs if log.name.startswith("dyelot.")]
    assert len(from_steps) >= 2
    assert {log.task_run_id for log in from_steps} <= task_ids
    name, value = next(iter(run.result.facts.items()))
    assert any(f"{name}: {value}" in log.message for log in run.logs)


def test_the_librarys_warnings_reach_the_run_once(tmp_path):
    run = record(flows.trends_flow, unpack_fixture(1, tmp_path))
    (warning,) = [log for log in run.logs if "now has store format" in log.message]
    assert warning.level == logging.WARNING


def test_a_job_runs_the_same_flows_as_subflows(job):
    run = record(flows.job_flow, settings=job, date=day(2))
    for subflow, expected in zip(run.subflow_runs, TASKS.values(), strict=True):
        assert [task.name for task in run.task_runs if task.flow_run_id == subflow.id] == expected


def test_a_backfill_runs_each_dates_tasks_and_publishes_once(tmp_path, store):
    for number in (1, 2):
        write(tmp_path / f"{day(number)}.csv", f"date,sku,on hand\n{day(number)},a,3\n")
    job = Settings(store=store).override(stock={"source": tmp_path / "{date}.csv"})
    run = record(flows.backfill_flow, settings=job, first=day(1), last=day(2))
    assert run.task_names == ["find-exports", *TASKS["stock"][:3] * 2, *PUBLISHING]


def test_no_task_argument_grows_with_the_input(job, tmp_path, monkeypatch):
    """Prefect searches every list, dict and dataclass in a task's arguments, entry by entry."""
    call, searched = Task.__call__, []

    def counting(task, *arguments):
        entries = []
        visit_collection(arguments, entries.append)
        searched.append(len(entries))
        return call(task, *arguments)

    monkeypatch.setattr(Task, "__call__", counting)
    write(tmp_path / "items.csv", "id,image\n" + "".join(f"{n},a.png\n" for n in range(2000)))
    write(
        tmp_path / "sales.csv", "date,sku\n" + "".join(f"{day(n % 90)},{n}\n" for n in range(2000))
    )
    write(tmp_path / "spectra.csv", wide(dyed(2000)))
    flows.job_flow(settings=job)
    assert len(searched) > 25
    assert max(searched) < 200


def test_prefect_does_not_keep_the_listing_in_memory_while_publishing(job, monkeypatch):
    listings, still_held = [], []
    read_listing, stage = sources.read_listing, Transaction.publish

    def reading(*arguments):
        listing = read_listing(*arguments)
        listings.append(weakref.ref(listing))
        return listing

    def staging(changes, table, *arguments):
        if table == "items":
            still_held.extend(filter(None, (listing() for listing in listings)))
        stage(changes, table, *arguments)

    monkeypatch.setattr(sources, "read_listing", reading)
    monkeypatch.setattr(Transaction, "publish", staging)
    flows.catalogue_flow(settings=job)
    assert (len(listings), still_held) == (1, [])


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("catalogue", "3 of 3 photos"), ("spectra", "30 of 30 spectra"), ("trends", "2 of 2 items")],
)
def test_long_steps_have_a_progress_artifact(kind, expected, job):
    if kind == "trends":
        load(write_shirts(Path(job.store).with_name("photos"), a=RED, b=BLUE), job.store)
    (progress,) = run_alone(kind, job).artifacts_of("progress")
    assert (progress.data, progress.description) == (100, expected)


def test_reading_several_files_shows_how_far_it_got(tmp_path, store):
    for name, text in {"a": SALES, "b": SALES, "c": "date,sku\nnever,a\n", "d": SALES}.items():
        write(tmp_path / f"{name}.csv", text)
    run = record(flows.sales_flow, tmp_path / "*.csv", store)
    assert isinstance(run.result, InputError)
    (progress,) = run.artifacts_of("progress")
    assert (progress.data, progress.description) == (50, "2 of 4 files")


def failure_rows(run):
    tables = [table for table in run.artifacts_of("table") if table.flow_run_id == run.flow_run.id]
    return [row for table in tables for row in json.loads(table.data)]


@pytest.mark.parametrize("share", [0.5, 0], ids=["the run succeeds", "the run fails"])
def test_failed_photos_are_a_table_by_reason(job, share):
    run = run_alone("catalogue", job.override(catalogue={"max_failed_share": share}))
    assert run.flow_run.state.is_completed() == bool(share)
    (row,) = failure_rows(run)
    assert (row["what"], row["reason"], row["count"]) == ("photos", "missing", 1)
    assert row["example"].startswith("gone.png")


def test_failed_batches_and_steps_are_tables_by_reason(job):
    expected = {"what": "batches", "reason": "fail", "count": 1, "example": "lot 1 of navy"}
    assert failure_rows(run_alone("qc", job)) == [expected]
    assert failure_rows(run_alone("sales", job)) == []
    Path(job.stock.source[0]).unlink()
    (row,) = failure_rows(record(flows.job_flow, settings=job))
    assert (row["what"], row["example"]) == ("steps", "stock")
    assert "stock.csv" in row["reason"]


@pytest.mark.parametrize(
    ("kind", "tables"),
    [("sales", {"sales", "runs"}), ("trends", {*TREND_TABLES, "runs"})],
)
def test_published_tables_are_declared_as_assets(kind, tables, job, tmp_path, monkeypatch):
    """The private server keeps no events, so they are seen on their way to it."""
    events, send = [], EventsWorker.send
    monkeypatch.setattr(EventsWorker, "send", lambda *both: (events.append(both[1]), send(*both)))
    run_alone(kind, job)
    declared = [
        e.resource.id for e in events if e.event == "prefect.asset.materialization.succeeded"
    ]
    assert sorted(declared) == sorted(
        f"file://{tmp_path}/the~20~5Bstore~5D/{name}" for name in tables
    )


def test_a_store_with_a_very_long_path_still_has_distinct_assets(tmp_path):
    stores = [tmp_path / ("é" * 100) / name for name in "ab"]
    assert len({publish.table_asset(store, "items").key for store in stores}) == 2


def test_run_names_say_the_feed_and_the_date(job, tmp_path):
    run = record(flows.job_flow, settings=job, date=day(2))
    assert [flow_run.name for flow_run in (run.flow_run, *run.subflow_runs)] == [
        "job main, dyes, web/shop 100% 2024-01-02",
        "catalogue main 2024-01-02",
        "spectra dyes 2024-01-02",
        "qc 2024-01-02",
        "sales web/shop 100% 2024-01-02",
        "stock main 2024-01-02",
        f"trends {job.today()}",
    ]
    config = write(tmp_path / "job.toml", "[sales]\nsource = '{date}.csv'\nfeed = 'web'")
    run = record(flows.backfill_flow, config, first=day(1), last=day(3))
    assert run.flow_run.name == "backfill web 2024-01-01 to 2024-01-03"
    assert record(flows.job_flow, tmp_path / "none.toml").flow_run.name == "job"
