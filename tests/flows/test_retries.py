"""Tasks that use the network are retried, and only for errors that may be temporary."""

import fsspec
import pytest

from dyelot import InputError, Settings, flows
from dyelot.errors import DyelotError, NetworkError
from dyelot.io.remote.buckets import bucket_errors
from dyelot.tasks.files import fetch_files
from dyelot.tasks.publish import mirror_store
from tests.pictures import RED, write_shirts
from tests.prefect_runs import record
from tests.running import table
from tests.web import web_server

SALES = b"date,sku\n2024-01-01,a\n"


def load_from(statuses, store, retries):
    """Load sales from a server that gives these statuses first. Returns the run and its fetch."""
    replies = iter(statuses)
    settings = Settings().override(downloads={"allow_hosts": "127.0.0.1", "retries": retries})
    with web_server(lambda request: request.reply(next(replies, 200), SALES)) as web:
        run = record(flows.sales_flow, f"{web.url}/s.csv?key=hunter2", store, settings=settings)
    return run, run.task_runs[0]


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(fetch_files, "retry_delay_seconds", [0.01])


def test_a_fetch_outlasts_an_outage_that_its_requests_do_not(server, store):
    run, fetch = load_from([503] * 3, store, retries=1)
    assert (fetch.run_count, fetch.state.is_completed()) == (2, True)
    assert table(store, "sales").height == 1
    assert table(store, "runs")["status"].to_list() == ["completed"]
    assert any("tried again" in log.message and "503" in log.message for log in run.logs)
    assert "hunter2" not in str(run)


@pytest.mark.parametrize(
    ("status", "retries", "error", "attempts"),
    [
        (404, 1, InputError, 1),
        (403, 1, DyelotError, 1),
        (503, 0, NetworkError, 1),
        (503, 1, NetworkError, 3),
    ],
)
def test_a_fetch_gives_up(server, store, status, retries, error, attempts):
    run, fetch = load_from([status] * 9, store, retries)
    assert isinstance(run.result, error)
    assert fetch.run_count == attempts
    assert "hunter2" not in str(run)


def test_the_tasks_that_use_the_network_have_retries(server, tmp_path, store):
    settings = Settings(mirror=tmp_path / "mirror")
    run = record(
        flows.catalogue_flow, write_shirts(tmp_path / "photos", a=RED), store, settings=settings
    )
    with_retries = [task.name for task in run.task_runs if task.empirical_policy.retries]
    assert with_retries == ["fetch-files", "read-listing", "mirror-store"]


@pytest.mark.parametrize(
    ("location", "cause", "is_retried"),
    [
        ("s3://bucket/a.csv", ConnectionResetError(), True),
        ("s3://bucket/a.csv", PermissionError("Access Denied"), False),
        ("/a/folder", OSError("No space left on device"), False),
    ],
)
def test_which_errors_of_object_storage_are_retried(location, cause, is_retried):
    with pytest.raises(DyelotError, match=location) as raised, bucket_errors(location):
        raise cause
    assert isinstance(raised.value, NetworkError) == is_retried


def test_the_mirror_is_retried_after_a_broken_connection(server, tmp_path, store, monkeypatch):
    """A folder stands in for the bucket, and its first upload fails."""
    folder = fsspec.filesystem("file", auto_mkdir=True)
    upload, errors = folder.put_file, [ConnectionResetError()]

    def flaky_upload(*paths):
        if errors:
            raise errors.pop()
        upload(*paths)

    monkeypatch.setattr(folder, "put_file", flaky_upload)
    monkeypatch.setattr(
        "dyelot.store.mirror.filesystem", lambda *_: (folder, str(tmp_path / "copy"))
    )
    monkeypatch.setattr(mirror_store, "retry_delay_seconds", [0.01])
    (tmp_path / "s.csv").write_bytes(SALES)
    run = record(flows.sales_flow, tmp_path / "s.csv", store, settings=Settings(mirror="s3://a/b"))
    assert (run.task_runs[-1].name, run.task_runs[-1].run_count) == ("mirror-store", 2)
    assert table(tmp_path / "copy", "sales").height == 1
