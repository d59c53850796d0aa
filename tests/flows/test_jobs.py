# ruff: noqa: E501  (the text of input files is not wrapped)
"""Jobs from end to end: init, run, catching up, backfill, undo, serve and deploy."""

import datetime as dt
import itertools
import os
import re
import subprocess
import sys
import tomllib
from contextlib import suppress
from importlib.resources import files
from zoneinfo import ZoneInfo

import httpx
import numpy as np
import psutil
import pytest
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterName
from prefect.deployments import run_deployment

from dyelot import DyelotError, InputError, Settings, load_settings
from dyelot.flows import backfill_flow, job_flow
from dyelot.pipeline.jobs.catch_up import missed_exports
from dyelot.pipeline.jobs.lock import last_start_time
from dyelot.pipeline.jobs.schedule import missed_dates, next_scheduled_time
from dyelot.pipeline.jobs.undo import undo
from dyelot.store.writer import open_writer
from tests.curves import dyed
from tests.pictures import BLUE, RED, write_shirts
from tests.running import (
    CATALOGUE_TABLES,
    alive,
    command,
    day,
    families,
    load,
    sell,
    start,
    table,
    tables,
    trends,
    wait_until,
    write,
)
from tests.web import web_server

TABLES = (*CATALOGUE_TABLES, "sales", "trends")
JOB = '[catalogue]\nsource = "exports/{date}/products.csv"\n[sales]\nsource = "exports/{date}/orders.csv"\n'


def write_exports(folder, date, items="ab"):
    """Write one date's listing and orders. `items` has one letter per item. The last is sold."""
    write_shirts(folder / "photos", a=RED, b=BLUE, c=BLUE)
    write(
        folder / f"exports/{date}/products.csv",
        "id,image\n" + "".join(f"{i},../../photos/{i}.png\n" for i in items),
    )
    write(folder / f"exports/{date}/orders.csv", f"date,sku\n{date},{items[-1]}\n")


def test_shipped_configs_are_valid_and_the_template_has_every_setting():
    for name in ("nightly-shop", "lab", "cluster", "cloud", "everything"):
        assert load_settings(files("dyelot.configs") / f"{name}.toml").schedule
    template = re.sub(
        r"(?m)^# (\w+ = )", r"\1", (files("dyelot.configs") / "everything.toml").read_text()
    )
    template_settings, defaults = tomllib.loads(template), Settings().model_dump()
    assert template_settings.keys() == defaults.keys()
    for section in (name for name in defaults if isinstance(defaults[name], dict)):
        assert defaults[section].keys() - template_settings[section].keys() <= {"date_order"}


def test_the_config_that_init_writes_can_be_run(server, tmp_path):
    write_exports(tmp_path, day(1))
    command("init", tmp_path)
    assert "exists already" in command("init", tmp_path, status=2)[1]
    command("run", tmp_path / "dyelot.toml", "--date", day(1), env=server)
    assert table(tmp_path / "store", "runs")["kind"].to_list() == ["catalogue", "sales", "trends"]
    before = tables(tmp_path / "store", TABLES)
    assert (
        "2024-01-02/products.csv"
        in command("run", tmp_path / "dyelot.toml", "--date", day(2), env=server, status=2)[1]
    )
    assert tables(tmp_path / "store", TABLES) == before
    with get_client(sync_client=True) as client:
        latest = client.read_flow_runs(sort="START_TIME_DESC")  # the server gives 200 at a time
        flow_runs = [run for run in latest if str(tmp_path) in str(run.parameters)]
    assert sorted((run.state.type.value, run.parent_task_run_id is not None) for run in flow_runs) == [
        ("COMPLETED", False), *[("COMPLETED", True)] * 3, ("FAILED", False), *[("FAILED", True)] * 2,
    ]  # fmt: skip


def loaded_days(store, kind):
    """Return the day of the month of each completed run of this kind, in order."""
    runs = table(store, "runs").filter(kind=kind, status="completed")
    return sorted(date.day for date in runs["date"])


def test_a_failed_step_lets_the_others_run_and_is_caught_up_later(server, tmp_path):
    def run_night(number, status=0):
        """Run the job for one day, check its exit status, and return its stderr."""
        return command("run", config, "--date", day(number), env=server, status=status)[1]

    config, store = write(tmp_path / "job.toml", JOB), tmp_path / "store"
    for number in range(8):
        write_exports(tmp_path, day(number))
    run_night(1)
    faulty = write(tmp_path / f"exports/{day(2)}/products.csv", "id,image\n")
    stderr = run_night(2, status=2)
    assert re.search(r"(?s)Sales.*Trends.*catalogue failed: .* lists no items", stderr)
    assert (loaded_days(store, "catalogue"), loaded_days(store, "sales")) == ([1], [1, 2])
    assert table(store, "trends")["units"].sum() == 2
    stderr = run_night(5)  # two nights were missed
    assert "not loaded: 2024-01-02, catalogue" in stderr
    assert "are stale" not in stderr
    assert (loaded_days(store, "catalogue"), loaded_days(store, "sales")) == (
        [1, 3, 4, 5],
        [1, 2, 3, 4, 5],
    )
    write(faulty, "id,image\na,../../photos/a.png\n")
    undo(table(store, "runs").filter(kind="sales", date=day(3))["run_id"][0], Settings(store=store))
    write(tmp_path / f"exports/{day(6)}/orders.csv", "date,sku\nnever,a\n")
    assert "sales for 2024-01-06 failed" in run_night(7, status=2)
    assert loaded_days(store, "catalogue") == [1, 2, 3, 4, 5, 6, 7]
    assert loaded_days(store, "sales") == [1, 2, 4, 5, 7]


def test_jobs_that_share_a_store_and_a_feed_each_catch_up(server, tmp_path, store):
    def job(name):
        sales = {"source": tmp_path / f"{name}-{{date}}.csv"}
        return Settings(store=store).override(sales=sales)

    for name, number in itertools.product(("north", "south"), (1, 2, 3)):
        lines = f"order_id,date,sku\n{name}{number},{day(number)},a\n"
        write(tmp_path / f"{name}-{day(number)}.csv", lines)
    job_flow(settings=job("south"), date=day(1))
    for number in (1, 2, 3):
        job_flow(settings=job("north"), date=day(number))
    assert last_start_time(job("south")) < last_start_time(job("north"))
    job_flow(settings=job("south"), date=day(3))
    assert table(store, "sales").height == 6


def run_nights(settings, *numbers):
    """Run the job for each of these days of January 2024, ignoring failures."""
    for number in numbers:
        with suppress(DyelotError):
            job_flow(settings=settings, date=day(number))


def test_late_and_grown_files_are_caught_up_after_the_folder_is_moved(server, tmp_path):
    def job(folder):
        return Settings(store=folder / "store").override(sales={"source": folder / "{date}-*.csv"})

    def write_orders(name, *numbers):
        lines = "".join(f"{number},2024-01-01,a\n" for number in numbers)
        write(tmp_path / "shop" / f"{name}.csv", "order_id,date,sku\n" + lines)

    write_orders(f"{day(1)}-web", 1)
    write_orders(f"{day(2)}-web", 2)
    run_nights(job(tmp_path / "shop"), 1, 2)
    write_orders(f"{day(1)}-till", 3)
    write_orders(f"{day(2)}-web", 2, 4)
    write_orders(f"{day(3)}-web", 5)
    moved = (tmp_path / "shop").rename(tmp_path / "moved")
    run_nights(job(moved), 4, 5)
    assert sorted(table(moved / "store", "sales")["order_id"]) == list("12345")
    assert len(loaded_days(moved / "store", "sales")) == 5  # the run for day 5 loaded nothing again


def test_a_step_that_has_never_run_catches_up(tmp_path, store):
    write_exports(tmp_path, day(1))
    load(tmp_path / f"exports/{day(1)}/products.csv", store)
    with open_writer(store) as writer:
        settings = load_settings(write(tmp_path / "job.toml", JOB)).override(store=store)
        (missed,) = missed_exports(writer.runs, settings, day(2))
    assert (missed.kind.name, missed.date) == ("sales", day(1))


def test_urls_that_differ_only_in_redacted_values_are_separate_sources(server, store):
    def answer(request):
        date, _, shop = request.path[1:].partition(".csv?shop=")
        if (date, shop) == (str(day(2)), "till"):
            return request.reply(404)
        return request.reply(200, f"order_id,date,sku\n{shop}{date[-1]},{date},a\n".encode())

    def job(*shops):
        sources = [f"{web.url}/{{date}}.csv?shop={shop}" for shop in shops]
        return Settings(store=store).override(
            sales={"source": sources}, downloads={"allow_hosts": "127.0.0.1"}
        )

    with web_server(answer) as web:
        run_nights(job("other"), 1)
        run_nights(job("web", "till"), 1, 2, 3)
        run_nights(job("other"), 3)
    assert sorted(table(store, "sales")["order_id"]) == [
        *("other1", "other2", "other3", "till1", "till3", "web1", "web2", "web3")
    ]


def test_a_late_source_of_spectra_adds_no_duplicates(server, tmp_path, store):
    sources = [tmp_path / f"{name}-{{date}}.npy" for name in "ab"]
    settings = Settings(store=store).override(
        spectra={"source": sources, "wavelengths": "400:700:10"}
    )
    np.save(tmp_path / f"a-{day(1)}.npy", dyed(5))
    summary = backfill_flow(settings=settings, first=day(1), last=day(1))
    assert "Only some of the spectra sources exist for 2024-01-01." in summary.notes
    np.save(tmp_path / f"b-{day(1)}.npy", dyed(5, seed=1))
    run_nights(settings, 2)
    assert table(store, "spectra").height == 10


def test_a_file_for_a_whole_month_is_caught_up_once(tmp_path, store):
    settings = Settings(store=store).override(sales={"source": tmp_path / "{date:%Y-%m}.csv"})
    for month in ("01", "02"):
        write(tmp_path / f"2024-{month}.csv", f"date,sku\n2024-{month}-01,a\n")
    sell(tmp_path / "2024-01.csv", store, 20)
    with open_writer(store) as writer:
        assert [missed.date for missed in missed_exports(writer.runs, settings, day(36))] == [
            day(31)
        ]


def test_a_backfill_equals_nightly_runs(server, tmp_path):
    days = {1: "ab", 2: "ab", 6: "abc", 7: "bc"}
    for number, items in days.items():
        write_exports(tmp_path, day(number), items)
    config, store = write(tmp_path / "job.toml", JOB), tmp_path / "store"
    _, stderr = command("backfill", config, "--from", day(1), "--to", day(7), "--dry-run")
    assert "No catalogue export for 2024-01-03 to 2024-01-05" in stderr
    assert not store.exists()
    summary = backfill_flow(config, first=day(1), last=day(7))
    assert (summary.computed, summary.reused) == (2, 7)
    assert table(store, "runs")["kind"].to_list().count("trends") == 1
    for number in reversed(days):
        load(tmp_path / f"exports/{day(number)}/products.csv", tmp_path / "nightly", number)
        sell(tmp_path / f"exports/{day(number)}/orders.csv", tmp_path / "nightly", number)
    trends(tmp_path / "nightly")
    assert tables(store, TABLES) == tables(tmp_path / "nightly", TABLES)
    undo(summary.run_id, load_settings(config))
    assert not any(tables(store, TABLES).values())
    write(tmp_path / f"exports/{day(2)}/products.csv", "id,image\n")
    with pytest.raises(DyelotError, match=r"2024-01-02, catalogue: .* lists no items"):
        backfill_flow(config, first=day(1), last=day(7))
    assert tables(store, TABLES) == tables(tmp_path / "nightly", TABLES)


def test_delisting_most_of_a_feed_needs_confirmation_and_can_be_undone(tmp_path, store):
    write_shirts(tmp_path, a=RED)
    full_listing, short_listing = (
        write(
            tmp_path / f"{n}.csv", "id,image,title\n" + "".join(f"{i},a.png,x\n" for i in range(n))
        )
        for n in (10, 4)
    )
    load(full_listing, store)
    before = tables(store)
    with pytest.raises(InputError, match=r"would delist 6 of the 10 items.*--confirm"):
        load(short_listing, store, 2, confirm=False)
    with pytest.raises(InputError, match="line 11: the file is cut short"):
        load(write(tmp_path / "truncated.csv", full_listing.read_text()[:-6]), store, 2)
    assert tables(store) == before
    load(short_listing, store, 2, feed="de", confirm=False)
    confirmed = load(short_listing, store, 2)
    assert table(store, "listings")["valid_to"].count() == 6
    command("undo", confirmed.run_id, "--store", store)
    assert table(store, "listings")["valid_to"].count() == 0
    _, stderr = command("undo", confirmed.run_id, "--store", store, status=2)
    assert f"run {confirmed.run_id} has the status 'undone'" in stderr


def test_the_schedule_keeps_its_time_zone_and_collapses_missed_runs():
    settings, zone = (
        Settings(schedule="0 2 * * *", timezone="Europe/Amsterdam"),
        ZoneInfo("Europe/Amsterdam"),
    )
    winter, summer = (dt.datetime(2024, month, 1, 12, tzinfo=dt.UTC) for month in (1, 7))
    assert next_scheduled_time(settings, winter).astimezone(dt.UTC).hour == 1
    assert next_scheduled_time(settings, summer).astimezone(dt.UTC).hour == 0
    assert missed_dates(settings, winter, winter + dt.timedelta(hours=12)) is None
    assert missed_dates(settings, winter, dt.datetime(2024, 1, 6, 9, tzinfo=zone)) == (
        day(2),
        day(6),
    )


def test_serve_needs_a_password_catches_up_once_and_survives_a_killed_run(tmp_path):
    today = dt.datetime.now(dt.UTC).date()
    for days_ago in range(-1, 5):
        write_exports(tmp_path, today - dt.timedelta(days_ago))
    config = write(tmp_path / "job.toml", f'schedule = "*/5 * * * * *"\ntimezone = "UTC"\n{JOB}')
    store, home = tmp_path / "store", os.environ["DYELOT_HOME"]
    write(store / "_private" / f"job-{b'main'.hex()}", f"{today - dt.timedelta(4)}T12:00:00+00:00")

    def completed_runs(kind):
        return (
            table(store, "runs").filter(kind=kind, status="completed")
            if (store / "runs").exists()
            else []
        )

    def child_processes(word):
        """Return the live descendants of `serve` that have `word` among their arguments."""
        return [
            child
            for child in psutil.Process(serve_process.pid).children(recursive=True)
            if alive(child) and word in child.cmdline()
        ]

    with start("serve", config, "--port", 0) as serve_process:
        try:
            address = re.search(r"http://127.0.0.1:\d+", serve_process.stderr.readline())[0]
            with (
                httpx.Client(base_url=address, trust_env=False) as client,
                open(f"{home}/ui-password") as file,
            ):
                assert "<html" in client.get("/", follow_redirects=True).text
                assert client.post("/api/flow_runs/count").status_code == 401
                assert (
                    client.post(
                        "/api/flow_runs/count", auth=tuple(file.read().split(":"))
                    ).status_code
                    == 200
                )
            wait_until(lambda: child_processes("run"))
            child_processes("run")[0].kill()
            wait_until(lambda: len(completed_runs("catalogue")) >= 5)
            descendants = psutil.Process(serve_process.pid).children(recursive=True)
        finally:
            serve_process.kill()
    wait_until(lambda: not any(map(alive, descendants)), seconds=20)
    assert len(completed_runs("backfill")) == 1
    assert completed_runs("catalogue")["date"].n_unique() >= 5


def test_a_deployment_runs_on_a_work_pool(server, tmp_path):
    config = write(
        tmp_path / "shop.toml", f'schedule = "0 2 29 2 *"\ntimezone = "Asia/Tokyo"\n{JOB}'
    )
    first = load_settings(config).today() - dt.timedelta(3)
    for offset in range(5):
        write_exports(tmp_path, first + dt.timedelta(offset), "a")
    job_flow(config, date=first)
    assert "no work pool" in command("deploy", config, "--pool", "team", env=server, status=2)[1]
    with get_client(sync_client=True) as client:
        client.create_work_pool(WorkPoolCreate(name="team", type="process"))
        command("deploy", config, "--pool", "team", env=server)
        assert (
            client.read_deployment_by_name("dyelot-job/shop").schedules[0].schedule.timezone
            == "Asia/Tokyo"
        )
        run_deployment("dyelot-job/shop", timeout=0, flow_run_name="asked")
        worker = [
            sys.executable,
            "-m",
            "prefect",
            "worker",
            "start",
            "--pool",
            "team",
            "--run-once",
        ]
        subprocess.run(worker, env=os.environ | server, cwd=tmp_path, check=True, timeout=200)
        (run,) = client.read_flow_runs(
            flow_run_filter=FlowRunFilter(name=FlowRunFilterName(any_=["asked"]))
        )
    assert run.state.is_completed()
    assert families(tmp_path / "store") == {"a": "red"}
    assert table(tmp_path / "store", "sales").height >= 4  # the missed days were loaded too
