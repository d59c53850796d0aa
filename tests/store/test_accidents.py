"""Tests of a store whose files are missing or corrupt, or that holds a user's own files."""

import json
import shutil

import polars as pl
import pytest

from dyelot import InputError, Settings, Store
from dyelot.errors import DamagedStoreError
from dyelot.pipeline.jobs.undo import undo
from tests.curves import dyed, wide
from tests.pictures import RED, write_shirts
from tests.running import calibrate, command, load, reduce, sell, table, trends, write
from tests.store.fixture import read_tables, unpack_fixture


@pytest.fixture(scope="module")
def intact_store(tmp_path_factory):
    """Return an undamaged store with trends, for tests to copy and then damage."""
    store = unpack_fixture(1, tmp_path_factory.mktemp("intact_store"))
    trends(store)
    return store


def file_contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*")}


def test_any_missing_or_truncated_file_is_reported_and_nothing_is_changed(intact_store, tmp_path):
    sales = write(tmp_path / "new.csv", "date,sku\n2024-03-01,0002\n")
    store = shutil.copytree(intact_store, tmp_path / "store")
    files = [path for path in store.rglob("*.*") if path.name != "report.html"]
    assert len(files) > 40
    for number, file in enumerate(files):
        content = file.read_bytes()
        file.unlink() if number % 2 else file.write_bytes(content[:-9])
        before = file_contents(store)
        with pytest.raises(DamagedStoreError, match=f"{file.name} is (missing|altered).*repair"):
            sell(sales, store)
        assert file_contents(store) == before
        file.write_bytes(content)
    (store / "report.html").unlink()
    sell(sales, store)


def test_every_writer_refuses_a_copy_without_its_private_folder(intact_store, tmp_path):
    store = shutil.copytree(intact_store, tmp_path / "store", ignore=shutil.ignore_patterns("_*"))
    run_id = table(store, "runs")["run_id"][0]
    for writer in (
        lambda: load(write_shirts(tmp_path / "photos", a=RED), store),
        lambda: sell(write(tmp_path / "new.csv", "date,sku\n2024-03-01,a\n"), store),
        lambda: reduce(write(tmp_path / "lab.csv", wide(dyed(3))), store),
        lambda: calibrate(store),
        lambda: trends(store),
        lambda: undo(run_id, Settings(store=store)),
    ):
        with pytest.raises(DamagedStoreError, match="_private/ is missing"):
            writer()
    assert "_private/ is missing" in command("trends", "--store", store, status=1)[1]
    assert not (store / "_private").exists()
    assert Store(store).sales.collect().equals(read_tables(intact_store)["sales"])


def test_an_older_private_folder_is_noticed(intact_store, tmp_path):
    store = shutil.copytree(intact_store, tmp_path / "store")
    sell(sales := write(tmp_path / "new.csv", "date,sku\n2024-03-01,a\n"), store)
    shutil.copytree(intact_store / "_private", store / "_private", dirs_exist_ok=True)
    with pytest.raises(DamagedStoreError, match=r"_private/runs\.json is altered"):
        sell(sales, store)


def test_a_corrupt_file_of_the_right_size_is_reported_as_damage(intact_store, tmp_path):
    store = shutil.copytree(intact_store, tmp_path / "store")
    for file in store.glob("_private/records/*"):
        file.write_bytes(bytes(file.stat().st_size))
    with pytest.raises(DamagedStoreError, match="_private/records"):
        load(write_shirts(tmp_path / "photos", a=RED), store)


def test_a_users_files_are_never_read_replaced_or_deleted(tmp_path, store):
    sales = write(tmp_path / "s.csv", "date,sku\n2024-01-01,a\n")
    first = sell(sales, store)
    mine = [store / name for name in ("sales/mine.parquet", "spectra/mine.parquet", "report.html")]
    mine += [store / "_private/sales/pointers/mine.parquet", store / "sales/._part.parquet"]
    for path in mine:
        pl.read_parquet(next(store.glob("sales/main*")), glob=False).write_parquet(path)
    before = [path.read_bytes() for path in mine]
    reduce(write(tmp_path / "lab.csv", wide(dyed(3))), store)
    assert sell(sales, store, feed="web").facts["In the feed"].startswith("1 line")
    undo(first.run_id, Settings(store=store))
    assert Store(store).sales.collect()["feed"].to_list() == ["web"]
    with pytest.raises(InputError, match=r"report\.html is in the way"):
        trends(store)
    assert [path.read_bytes() for path in mine] == before


def test_status_check_detects_a_single_flipped_bit(intact_store, tmp_path):
    store = shutil.copytree(intact_store, tmp_path / "store")
    write(store / "items/notes.txt", "mine")
    out, _ = command("status", "--check", "--store", store)
    assert "is whole" in out
    assert "items/notes.txt is not dyelot's" in out
    for file in (next(store.glob("_private/sales/batches/*")), store / "skus/part.parquet"):
        content = bytearray(file.read_bytes())
        content[40] ^= 1
        file.write_bytes(content)
        out, _ = command("status", "--check", "--json", "--store", store, status=1)
        assert f"{file.relative_to(store)} is altered" in json.loads(out)["damage"]
    shutil.rmtree(store / "items")
    assert "items/ is missing" in command("status", "--store", store)[0]
    with pytest.raises(DamagedStoreError, match="items"):
        _ = Store(store).items
    old = unpack_fixture(1, tmp_path / "old")
    command("status", "--check", "--store", old)
    shutil.rmtree(old / "_private/sales")
    assert "_private/sales" in command("status", "--check", "--store", old, status=1)[0]


def test_trends_are_reported_as_stale_until_they_are_rebuilt(tmp_path):
    def is_stale(summary=None):
        """Return whether `status` calls the trends stale, and assert that `summary` agrees."""
        status_says_stale = "are stale" in command("status", "--store", store)[0]
        assert summary is None or ("are stale" in str(summary.notes)) == status_says_stale
        return status_says_stale

    store = unpack_fixture(1, tmp_path)
    assert not is_stale()
    sales = write(tmp_path / "new.csv", "date,sku\n2024-03-01,0002\n")
    fixes = write(tmp_path / "fixes.csv", "item,colour\ni20,pink\n")
    for change in (
        lambda: sell(sales, store),
        lambda: calibrate(store, reset=True),
        lambda: load(write_shirts(tmp_path / "photos", a=RED), store, feed="x", corrections=fixes),
    ):
        assert is_stale(summary := change())
        assert not is_stale(trends(store))
    assert not is_stale(undo(summary.run_id, Settings(store=store)))
    assert not is_stale(sell(sales, store))
    assert not is_stale(reduce(write(tmp_path / "lab.csv", wide(dyed(3))), store, dataset="other"))
