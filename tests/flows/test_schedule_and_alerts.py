"""`serve` and `deploy` agree on the schedule, and failed or overdue runs raise alerts."""

import asyncio
import datetime as dt
import json
from itertools import pairwise
from unittest import mock

import pytest
from prefect.server.schemas.schedules import CronSchedule

from dyelot import InputError, Settings, load_settings
from dyelot.pipeline.jobs.alerts import find_alerts
from dyelot.pipeline.jobs.lock import job_lock
from dyelot.pipeline.jobs.schedule import last_scheduled_time, next_scheduled_time, to_prefect_cron
from dyelot.store.lock import store_lock
from tests.running import command, sell, start, table, write

CRON_EXPRESSIONS = [
    *("30 2 * * *", "*/20 * * * *", "15 1-3 * * sun", "0 2 */2 * 1", "0 2 1,15 * mon-fri"),
    *(
        "0 0 * * 5-7",
        "0 2 L * *",
        "5/25 2 * 3,oct *",
        "10 0 2 * * *",
        "0 2 1-31 * 1",
        "0 0 1 * */2",
    ),
]
BEFORE_CLOCK_CHANGES = {  # UTC times shortly before daylight saving starts and ends
    "Europe/Amsterdam": ["2027-03-27T22:00", "2027-10-30T22:00"],
    "America/Santiago": ["2027-04-04T00:00", "2027-09-05T01:00"],
    "Australia/Lord_Howe": ["2027-04-03T12:00", "2027-10-02T12:00"],
}


@pytest.mark.parametrize("zone", BEFORE_CLOCK_CHANGES)
@pytest.mark.parametrize("expression", CRON_EXPRESSIONS)
def test_serve_and_prefect_agree_across_clock_changes(expression, zone):
    settings = Settings(schedule=expression, timezone=zone)
    deployed = CronSchedule(**to_prefect_cron(expression, zone)._asdict())
    for moment in BEFORE_CLOCK_CHANGES[zone]:
        serve_times = [dt.datetime.fromisoformat(f"{moment}:01Z")]
        prefect_times = asyncio.run(deployed.get_dates(20, serve_times[0]))
        for _ in prefect_times:
            serve_times.append(next_scheduled_time(settings, serve_times[-1]).astimezone(dt.UTC))
        assert [time.timestamp() for time in serve_times[1:]] == sorted(
            time.timestamp() for time in prefect_times
        )
        for earlier, later in pairwise(serve_times[1:]):
            assert (
                last_scheduled_time(settings, later - dt.timedelta(seconds=1)).timestamp()
                == earlier.timestamp()
            )


def test_a_deployment_defaults_to_the_local_time_zone(monkeypatch):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Asia/Tokyo")
    assert to_prefect_cron("0 2 * * *", None)[:2] == ("0 2 * * *", "Asia/Tokyo")
    with pytest.raises(InputError, match=r"'0 2 LW \* \*' cannot be deployed"):
        to_prefect_cron("0 2 LW * *", None)


def test_overdue_and_failed_runs_raise_alerts(tmp_path, store):
    valid_csv = "date,sku\n2024-01-01,a\n"
    sales = write(tmp_path / "s.csv", valid_csv)
    job = write(
        tmp_path / "job.toml",
        f"schedule = '0 2 * * *'\nstore = '{store}'\n[sales]\nsource = 's.csv'\n",
    )
    settings, now = load_settings(job), dt.datetime.now(dt.UTC)
    sell(sales, store)
    command("status", "--alert", "--config", job)
    due = next_scheduled_time(settings, now)
    assert find_alerts(settings, due + dt.timedelta(minutes=5)) == []
    (overdue_alert,) = find_alerts(settings, due + dt.timedelta(minutes=20))
    assert overdue_alert.startswith("The job's sales step is overdue")
    with store_lock(store, name="job.lock"):  # an earlier step is still running
        assert find_alerts(settings, due + dt.timedelta(minutes=20)) == []
    assert find_alerts(Settings(store=store), now + dt.timedelta(hours=25)) == []
    assert find_alerts(Settings(store=store), now + dt.timedelta(hours=27)) != []
    with pytest.raises(InputError):
        sell(write(sales, "date,sku\nnever,a\n"), store)
    command("status", "--store", store)
    out, _ = command("status", "--alert", "--json", "--store", store, status=1)
    assert "failed" in json.loads(out)["alerts"][0]
    sell(write(sales, valid_csv), store)
    command("status", "--alert", "--config", job)


def test_a_job_that_fails_outside_its_steps_alerts_until_it_next_succeeds(tmp_path, store):
    sell(write(tmp_path / "s.csv", "date,sku\n2024-01-01,a\n"), store)
    job = Settings(store=store).override(sales={"source": tmp_path / "s.csv"})
    now = dt.datetime.now(dt.UTC)
    with pytest.raises(InputError), job_lock(job, now.date()):
        raise InputError("not mirrored")
    for settings in (job, Settings(store=store)):
        assert find_alerts(settings, now) == ["The job's last run failed. not mirrored"]
    with job_lock(job, now.date()):
        pass
    assert find_alerts(job, now) == []
    assert find_alerts(job, now + dt.timedelta(2))[0].startswith("The job is overdue")


def test_a_job_that_is_killed_between_steps_alerts(tmp_path, store):
    sell(write(tmp_path / "s.csv", "date,sku\n2024-01-01,a\n"), store)
    job = Settings(store=store).override(sales={"source": tmp_path / "s.csv"})
    now = dt.datetime.now(dt.UTC)
    with job_lock(job, now.date()):
        assert find_alerts(job, now) == []
    with pytest.raises(SystemExit), job_lock(job, now.date()):
        raise SystemExit  # which records nothing, like a kill
    for settings in (job, Settings(store=store)):
        assert find_alerts(settings, now)[0].endswith("did not finish")
    with job_lock(job, now.date()):
        pass
    assert find_alerts(job, now) == []


def test_status_takes_no_lock(tmp_path, store):
    sell(write(tmp_path / "s.csv", "date,sku\n2024-01-01,a\n"), store)
    with mock.patch("filelock.BaseFileLock.acquire", side_effect=AssertionError):
        assert find_alerts(Settings(store=store), dt.datetime.now(dt.UTC) + dt.timedelta(2))


def test_a_job_waits_for_a_short_holder_of_the_lock(server, tmp_path, store):
    write(tmp_path / "s.csv", "date,sku\n2024-01-01,a\n")
    job = write(tmp_path / "job.toml", f"store = '{store}'\nsales.source = 's.csv'\n")
    with store_lock(store):
        process = start("run", job, env=server)
        assert any("Waiting" in line for line in process.stderr)
    process.communicate()
    assert (process.returncode, table(store, "sales").height) == (0, 1)
