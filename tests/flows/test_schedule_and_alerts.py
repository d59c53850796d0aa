"""One schedule for `serve` and `deploy`, and alerts on a night that failed or did not come."""

import asyncio
import datetime as dt
import json
from itertools import pairwise

import pytest
from prefect.server.schemas.schedules import CronSchedule

from dyelot import InputError, Settings, load_settings
from dyelot.pipeline.jobs.alerts import alerts
from dyelot.pipeline.jobs.lock import job_lock
from dyelot.pipeline.jobs.schedule import last_due, next_due, portable_cron
from dyelot.store.lock import store_lock
from tests.running import command, sell, write

LINES = [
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
CHANGES = {  # an evening before the clocks change, both ways
    "Europe/Amsterdam": ["2027-03-27T22:00", "2027-10-30T22:00"],
    "America/Santiago": ["2027-04-04T00:00", "2027-09-05T01:00"],
    "Australia/Lord_Howe": ["2027-04-03T12:00", "2027-10-02T12:00"],
}


@pytest.mark.parametrize("zone", CHANGES)
@pytest.mark.parametrize("line", LINES)
def test_serve_and_prefects_scheduler_agree(line, zone):
    settings = Settings(schedule=line, timezone=zone)
    deployed = CronSchedule(**portable_cron(line, zone)._asdict())
    for start in CHANGES[zone]:
        ours = [dt.datetime.fromisoformat(f"{start}:01Z")]
        theirs = asyncio.run(deployed.get_dates(20, ours[0]))
        for _ in theirs:
            ours.append(next_due(settings, ours[-1]).astimezone(dt.UTC))
        assert [time.timestamp() for time in ours[1:]] == sorted(t.timestamp() for t in theirs)
        for earlier, later in pairwise(ours[1:]):
            assert (
                last_due(settings, later - dt.timedelta(seconds=1)).timestamp()
                == earlier.timestamp()
            )


def test_without_a_zone_a_deployment_takes_this_machines(monkeypatch):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Asia/Tokyo")
    assert portable_cron("0 2 * * *", None)[:2] == ("0 2 * * *", "Asia/Tokyo")
    with pytest.raises(InputError, match="plainly"):
        portable_cron("0 2 LW * *", None)


def test_alerts(tmp_path, store):
    good = "date,sku\n2024-01-01,a\n"
    sales = write(tmp_path / "s.csv", good)
    job = write(
        tmp_path / "job.toml",
        f"schedule = '0 2 * * *'\nstore = '{store}'\n[sales]\nsource = 's.csv'\n",
    )
    settings, now = load_settings(job), dt.datetime.now(dt.UTC)
    sell(sales, store)
    command("status", "--alert", "--config", job)
    due = next_due(settings, now)
    assert alerts(settings, due + dt.timedelta(minutes=5)) == []
    (late,) = alerts(settings, due + dt.timedelta(minutes=20))
    assert late.startswith("No run of sales has begun since")
    with store_lock(store, name="job.lock"):  # an earlier step is still at work
        assert alerts(settings, due + dt.timedelta(minutes=20)) == []
    assert alerts(Settings(store=store), now + dt.timedelta(hours=25)) == []
    assert alerts(Settings(store=store), now + dt.timedelta(hours=27)) != []
    with pytest.raises(InputError):
        sell(write(sales, "date,sku\nnever,a\n"), store)
    command("status", "--store", store)
    out, _ = command("status", "--alert", "--json", "--store", store, status=1)
    assert "failed" in json.loads(out)["alerts"][0]
    sell(write(sales, good), store)
    command("status", "--alert", "--config", job)


def test_a_job_that_fails_outside_its_steps_alerts_until_it_next_succeeds(tmp_path, store):
    sell(write(tmp_path / "s.csv", "date,sku\n2024-01-01,a\n"), store)
    job = Settings(store=store).override(sales={"source": tmp_path / "s.csv"})
    now = dt.datetime.now(dt.UTC)
    with pytest.raises(InputError), job_lock(job, now.date()):
        raise InputError("not mirrored")
    for settings in (job, Settings(store=store)):
        assert alerts(settings, now) == ["The job's last run failed. not mirrored"]
    with job_lock(job, now.date()):
        pass
    assert alerts(job, now) == []
    assert alerts(job, now + dt.timedelta(2))[0].startswith("The job has not run since")
