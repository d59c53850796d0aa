"""The catalogue flow, with real worker processes and a real server."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from prefect import flow, get_client

from dyelot import Settings
from dyelot.flows import catalogue_flow
from tests.pictures import BLUE, RED, write_many, write_shirts
from tests.running import alive, day, families, load, real_command, start, table, tables, wait_until

# Loaded by every process of a run: photos with these names break or slow their worker.
SABOTAGE = """
import os, sys, time
def hook(event, arguments):
    if event == "open" and str(arguments[0]).endswith((".jpg", ".png")):
        name = os.path.basename(arguments[0])
        if name.startswith("crash"):
            os.kill(os.getpid(), 11)
        time.sleep(999 if name.startswith("hang") else 0.02)
sys.addaudithook(hook)
"""


@pytest.fixture
def sabotage(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(SABOTAGE)
    return {"PYTHONPATH": str(tmp_path / "site")}


def test_a_users_flow_can_call_the_catalogue_flow_with_any_number_of_workers(server, tmp_path):
    photos = write_many(tmp_path / "photos", 40)

    @flow
    def nightly(workers):
        return catalogue_flow(
            photos, tmp_path / f"s{workers}", date=day(1), settings=Settings(workers=workers)
        )

    assert (nightly(1).computed, nightly(3).computed) == (40, 40)
    summary = nightly(3)
    assert (summary.computed, summary.reused) == (0, 40)
    load(photos, tmp_path / "plain")
    assert tables(tmp_path / "s1") == tables(tmp_path / "s3") == tables(tmp_path / "plain")
    with get_client(sync_client=True) as client:
        artifacts = {a.description: a.data for a in client.read_artifacts()}
    assert "0 computed, 40 reused" in artifacts[f"Run {summary.run_id}"]


def test_a_script_needs_no_main_guard(server, tmp_path, store):
    photos = write_shirts(tmp_path / "photos", a=RED)
    script = (
        f"from dyelot.flows import catalogue_flow\ncatalogue_flow({str(photos)!r}, {str(store)!r})"
    )
    (tmp_path / "job.py").write_text(script)
    subprocess.run([sys.executable, tmp_path / "job.py"], env=os.environ | server, check=True)
    assert families(store) == {"a": "red"}


def test_a_crash_or_a_hang_costs_only_that_photo(server, sabotage, tmp_path, store):
    photos = write_shirts(tmp_path / "photos", a=RED, crash=RED, d=BLUE, hang=RED, z=BLUE)
    (tmp_path / "job.toml").write_text("[catalogue]\nphoto_timeout = 2")
    real_command(
        "catalogue",
        photos,
        "--store",
        store,
        "--config",
        tmp_path / "job.toml",
        env=server | sabotage,
    )
    assert table(store, "images")["reason"].to_list() == [None, "crashed", None, "timeout", None]
    assert load(photos, store).failed == 0  # the next run tries them again


@pytest.mark.parametrize("stop", ["kill -9", "Ctrl-C"])
def test_a_stopped_run_leaves_nothing_behind_and_resumes(sabotage, tmp_path, store, stop):
    load(write_shirts(tmp_path / "photos", old=RED), store)
    before, done = tables(store), set(store.glob("_private/sightings/*"))
    photos = write_many(tmp_path / "photos", 300)
    with start(
        "catalogue", photos, "--store", store, "--workers", 2, env=sabotage, start_new_session=True
    ) as run:
        wait_until(lambda: set(store.glob("_private/sightings/*")) > done)
        children = psutil.Process(run.pid).children(recursive=True)
        listening = {
            c.laddr.ip
            for child in children
            for c in child.net_connections()
            if c.status == "LISTEN"
        }
        run.kill() if stop == "kill -9" else os.killpg(run.pid, signal.SIGINT)
        _, err = run.communicate(timeout=60)
    assert listening == {"127.0.0.1"}
    assert "Traceback" not in err
    wait_until(lambda: not any(map(alive, children)), seconds=20)
    assert tables(store) == before
    (photos / "00000.jpg").unlink()  # the listing is edited before the run is repeated
    shutil.copy(photos / "old.png", photos / "new.png")
    assert load(photos, store).reused > 5
    load(photos, tmp_path / "fresh")
    assert tables(store) == tables(tmp_path / "fresh")
    assert table(store, "runs")["status"].to_list() == ["completed", "interrupted", "completed"]


def test_a_disk_that_fills_up(server, tmp_path, store):
    load(write_shirts(tmp_path / "photos", old=RED), store)
    before, photos = tables(store), write_many(tmp_path / "photos", 400)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    _, err = real_command(
        "catalogue", photos, "--store", store, env=server, preexec_fn=small_disk, status=1
    )
    assert "cannot write to" in err
    assert tables(store) == before
