"""A store in a bucket keeps the promises of a store in a folder, on workers that keep no disk."""

import itertools
import threading
from unittest import mock

import polars as pl
import pytest

import dyelot
from dyelot import DyelotError, InputError, Settings
from dyelot.errors import DamagedStoreError, StoreBusyError
from dyelot.io.remote.object_store import ObjectStore, aws_options
from dyelot.pipeline.jobs.repair import repair
from dyelot.pipeline.jobs.undo import undo
from dyelot.store import lease
from dyelot.store.status import store_status
from dyelot.store.writer import open_writer
from tests.curves import dyed, wide
from tests.pictures import BLUE, RED, write_many, write_shirts
from tests.running import command, count, load, reduce, sell, trends, write
from tests.s3_proxy import s3_proxy
from tests.store.fixture import unpack_fixture


@pytest.fixture
def url(s3):
    return f"s3://{s3.bucket}/shop/colours"


@pytest.fixture
def new_worker(tmp_path, monkeypatch):
    """A function that gives this process an empty home, as a new container has."""
    numbers = itertools.count()
    return lambda: monkeypatch.setenv("DYELOT_HOME", str(tmp_path / f"home-{next(numbers)}"))


def contents(store):
    snapshot = dyelot.Store(store)
    return {
        name: sorted(snapshot[name].collect().drop("run_id", strict=False).rows(), key=repr)
        for name in snapshot.tables
        if name != "runs"
    }


def sales_file(tmp_path, day, units=1):
    return write(tmp_path / f"{day}.csv", f"date,sku,qty\n2024-01-{day:02},a,{units}\n")


def units_sold(store):
    return dyelot.Store(store).sales.collect()["quantity"].sum()


def test_every_kind_of_run_gives_the_tables_of_a_local_store(tmp_path, store, url, new_worker):
    write_shirts(tmp_path / "photos", a=RED, b=BLUE)
    spectra = write(tmp_path / "lab.csv", wide(dyed(40)))
    stock = write(tmp_path / "stock.csv", "sku,stock\na,5\n")
    steps = [
        lambda at: load(tmp_path / "photos", at),
        lambda at: reduce(spectra, at, 1, method="pca"),
        lambda at: reduce(spectra, at, 2, dataset="again", model="lab"),
        lambda at: sell(sales_file(tmp_path, 1), at),
        lambda at: count(stock, at, 1),
        lambda at: sell(sales_file(tmp_path, 2), at, 2),
        lambda at: undo(dyelot.Store(at).runs.collect()["run_id"][-1], Settings(store=at)),
        trends,
    ]
    for step, at in itertools.product(steps, (store, url)):
        new_worker()
        step(at)
    assert contents(url) == contents(store)
    assert units_sold(url) == 1
    new_worker()
    assert load(tmp_path / "photos", url, 2).computed == 0
    assert store_status(url, thorough=True)["damage"] == []


def test_commands_that_read_take_a_url(tmp_path, s3, url):
    write_shirts(tmp_path / "photos", a=RED)
    load(tmp_path / "photos", url)
    sell(sales_file(tmp_path, 1), url)
    trends(url)
    assert url in command("status", "--store", url, "--check")[0]
    assert "a" in command("search", "red", "--store", url)[0]
    assert f"{url}/report.html" in command("report", "--store", url)[1]
    command("export", "--store", url, "--out", tmp_path / "colours.xlsx")
    command("sales", sales_file(tmp_path, 2), "--store", url, "--dry-run")
    assert s3.size(f"{url}/report.html") > 1000
    assert not (tmp_path / "s3:").exists()


def test_other_programs_read_the_tables_in_place(tmp_path, url):
    for units in (1, 7):
        sell(sales_file(tmp_path, 1, units), url, units, overlap="replace")
    options = {"aws_endpoint_url": aws_options()["endpoint"], "aws_allow_http": "true"}
    rows = pl.read_parquet(f"{url}/sales/*.parquet", storage_options=options)
    assert rows["quantity"].to_list() == [7]


def test_a_snapshot_outlasts_later_commits(tmp_path, url, new_worker):
    sell(sales_file(tmp_path, 1), url)
    new_worker()
    snapshot = dyelot.Store(url)
    new_worker()
    sell(sales_file(tmp_path, 2), url, 2)
    assert (snapshot.sales.collect().height, units_sold(url)) == (1, 2)


@pytest.mark.parametrize("store_format", [1, 2])
def test_a_store_can_be_copied_into_a_bucket_and_back(tmp_path, s3, url, store_format):
    local = unpack_fixture(store_format, tmp_path / "old")
    s3.put(f"{local}/", url, recursive=True)
    assert contents(url) == contents(local)
    for at in (local, url):
        sell(sales_file(tmp_path, 1), at, feed="new")
    s3.get(f"{url}/", str(tmp_path / "back"), recursive=True)
    for at in (local, tmp_path / "back"):
        sell(sales_file(tmp_path, 2), at, 2, feed="new")
    assert contents(tmp_path / "back") == contents(local)
    assert store_status(tmp_path / "back", thorough=True)["damage"] == []


def test_a_run_fetches_only_what_it_needs(tmp_path, s3_endpoint, url, monkeypatch, new_worker):
    write_shirts(tmp_path / "photos", a=RED)
    load(tmp_path / "photos", url)
    new_worker()
    with s3_proxy(s3_endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        sell(sales_file(tmp_path, 1), url)
    paths = " ".join(path for _, path in proxy.requests)
    assert "/skus/" in paths
    assert "/palettes/" not in paths
    assert "/colours/_private/colours/" not in paths


def test_measured_photos_outlast_a_run_that_fails(tmp_path, url, new_worker):
    write_many(tmp_path / "photos", 12)
    with (
        mock.patch("dyelot.tasks.catalogue.record_items", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        load(tmp_path / "photos", url)
    new_worker()
    summary = load(tmp_path / "photos", url)
    assert (summary.computed, summary.reused) == (0, 12)


def test_a_second_writer_is_refused_or_waits(tmp_path, url, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 6.0)
    with open_writer(url), pytest.raises(StoreBusyError):
        sell(sales_file(tmp_path, 1), url)
    writers = [threading.Thread(target=_record_a_run, args=(url, f"writer {n}")) for n in range(3)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, writers))
    assert dyelot.Store(url).runs.collect()["name"].n_unique() == 3


def _record_a_run(url, name):
    with open_writer(url, wait=60) as writer, writer.run("trends", name=name):
        pass


def test_a_writer_whose_lease_has_lapsed_cannot_commit(tmp_path, url, monkeypatch):
    sell(sales_file(tmp_path, 1), url)
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1.0)
    monkeypatch.setattr(lease, "_RENEWALS_PER_LEASE", 1e-3)  # as if it were paused
    with open_writer(url) as paused:
        monkeypatch.setattr(lease, "LEASE_SECONDS", 60.0)
        sell(sales_file(tmp_path, 2), url, 2)
        paused.changes.publish_empty("sales")
        with pytest.raises(StoreBusyError, match="lost its lease"):
            paused.commit()
    assert units_sold(url) == 2
    assert store_status(url, thorough=True)["damage"] == []


def test_a_failure_at_any_write_leaves_a_whole_store(tmp_path, s3, monkeypatch):
    """From the nth write on, every write fails, as if the worker had died there."""
    monkeypatch.setattr(lease, "LEASE_SECONDS", 60.0)
    first = tmp_path / "first"
    sell(sales_file(tmp_path, 1), first)
    outcomes = set()
    for fatal_write in range(0, 1000, 3):
        url = f"s3://{s3.bucket}/{fatal_write}"
        s3.put(f"{first}/", url, recursive=True)
        if not _dies_at(fatal_write, lambda url=url: sell(sales_file(tmp_path, 2), url, 2)):
            break
        outcomes.add(units_sold(url))
        assert store_status(url, thorough=True)["damage"] == []
        with mock.patch.object(lease.LeaseState, "is_held", return_value=False):
            sell(sales_file(tmp_path, 2), url, 2)
        assert units_sold(url) == 2
    assert outcomes == {1, 2}


def _dies_at(fatal_write, action):
    writes = itertools.count()

    def failing(name):
        real = getattr(ObjectStore, name)

        def write_or_fail(*arguments):
            if next(writes) >= fatal_write:
                raise DyelotError("the worker is gone")
            return real(*arguments)

        return write_or_fail

    methods = {name: failing(name) for name in ("replace", "upload", "copy", "delete")}
    with mock.patch.multiple(ObjectStore, **methods):
        try:
            action()
        except DyelotError:
            return True
    return False


def test_a_provider_that_ignores_conditions_is_refused(tmp_path, s3, url):
    def overwrite(objects, name, content, expected):
        return objects._store.put(name, content)["e_tag"], None

    with (
        mock.patch.object(ObjectStore, "replace", overwrite),
        pytest.raises(InputError, match="ignores conditional writes"),
    ):
        sell(sales_file(tmp_path, 1), url)
    assert s3.find(url) == []


def test_a_lost_object_is_named_and_repaired(tmp_path, s3, url, new_worker):
    sell(sales_file(tmp_path, 1), url)
    s3.rm(s3.glob(f"{url}/sales/*"))
    new_worker()
    with pytest.raises(DamagedStoreError, match="sales"):
        sell(sales_file(tmp_path, 2), url, 2)
    repair(Settings(store=url))
    assert units_sold(url) == 1


@pytest.mark.parametrize(
    ("location", "cause"),
    [("s3://no-such-bucket/x", "does not exist"), ("https://example.com/x", "must be a folder")],
)
def test_a_wrong_location_is_explained(tmp_path, s3, location, cause):
    with pytest.raises(InputError, match=cause):
        sell(sales_file(tmp_path, 1), location)


def test_a_prefix_that_holds_a_users_table_is_left_alone(tmp_path, s3, url):
    s3.pipe(f"{url}/sales/mine.parquet", b"mine")
    with pytest.raises(InputError, match="not a dyelot store"):
        sell(sales_file(tmp_path, 1), url)
    assert len(s3.find(url)) == 1
