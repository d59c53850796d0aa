"""Tests that `dyelot repair` rebuilds whatever the rest of a damaged store allows."""

import os
import shutil
from pathlib import Path
from unittest import mock

import polars as pl
import pytest

from dyelot import InputError, Settings, Store
from dyelot.errors import DamagedStoreError
from dyelot.pipeline.jobs.repair import repair
from dyelot.pipeline.jobs.undo import undo
from dyelot.pipeline.loads import KINDS
from tests.curves import dyed, wide
from tests.running import command, day, families, load, reduce, sell, table, trends, write
from tests.store import make_fixture
from tests.store.fixture import assert_tables_match, read_tables, unpack_fixture

LOG_FOLDERS = [log for kind in KINDS.values() for log in kind.logs]


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    """Return an undamaged store that was migrated from the oldest format, and has trends."""
    store = unpack_fixture(1, tmp_path_factory.mktemp("migrated"))
    trends(store, period="week")
    return store


@pytest.fixture
def store(migrated, tmp_path):
    """Return a copy of the migrated store, in a folder whose name has glob characters."""
    return shutil.copytree(migrated, tmp_path / "the [store]")


def remove(*paths):
    """Delete these files and folders. A missing one is ignored."""
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def repair_and_check(store):
    """Repair a store, assert that it then passes `status --check`, and return the summary."""
    summary = repair(Settings(store=store))
    command("status", "--check", "--store", store)
    return summary


def comparable_columns(tables):
    """Return the tables without the columns that are expected to differ after a repair.

    The repair itself changes some columns. Others are null in a migrated store until its tables are
    next published. An empty `photo_checks` table is left out too.
    """
    ignored = {
        "runs": ["undoable", "settings"],
        "spectra": ["date", "named", "illuminant", "observer"],
    }
    ignored["items"] = ["photo_family", "confidence"]
    return {
        name: rows.drop(ignored.get(name, []), strict=False)
        for name, rows in tables.items()
        if rows.height or name != "photo_checks"
    }


def test_every_internal_folder_belongs_to_a_kind_of_load(store):
    folders = {path.name for path in (store / "_private").iterdir() if any(path.glob("*"))}
    # The saved store is older than these three kinds of log.
    assert folders | {"stock", "cards", "qc"} == set(LOG_FOLDERS)


@pytest.mark.parametrize("lost", ["", "runs.json", "manifest.json", *LOG_FOLDERS])
@pytest.mark.parametrize("number", [1, 2])
def test_the_tables_survive_the_loss_of_any_private_file(store, tmp_path, lost, number):
    store = unpack_fixture(1, tmp_path) if number == 1 else store
    before = comparable_columns(read_tables(store))
    remove(store / "_private" / lost)
    summary = repair_and_check(store)
    assert_tables_match(store, before)
    assert "LOST" not in str(summary.notes)
    for run in Store(store).runs.filter(undoable=False).collect().iter_rows(named=True):
        assert run["run_id"] in summary.facts["Undo"]
    sell(write(tmp_path / "s.csv", "date,sku\n2024-03-01,0002\n"), store, 70)
    assert table(store, "sales").height == before["sales"].height + 1


@pytest.mark.parametrize("number", [1, 2])
def test_the_tables_are_rebuilt_from_the_private_folder_alone(store, tmp_path, number):
    store = unpack_fixture(1, tmp_path / "old") if number == 1 else store
    before = comparable_columns(read_tables(store))
    kept = {"_private", "dyelot.json"} if number == 1 else {"_private"}
    remove(*(path for path in store.iterdir() if path.name not in kept))
    summary = repair_and_check(store)
    assert summary.facts["Undo"] == "works as before"
    if number == 1:  # the names from its calibration were stored only in the tables
        assert "LOST: the names that an old calibration gave" in str(summary.notes)
        (run_id,) = before["runs"].filter(kind="calibrate")["run_id"]
        before |= {
            path.stem: pl.read_parquet(path)
            for path in (tmp_path / "old/undone" / run_id).iterdir()
        }
        before = comparable_columns(
            {name: before[name] for name in ("items", "palettes", "sales", "skus", "spectra")}
        )
    assert_tables_match(store, before)
    assert (store / "report.html").exists()


def test_a_store_is_rebuilt_from_its_tables_alone(store):
    before = comparable_columns(read_tables(store))
    remove(store / "_private", store / "dyelot.json")
    repair_and_check(store)
    assert_tables_match(store, before)


def test_altered_and_outdated_tables_are_published_again(store, migrated, tmp_path):
    sell(write(tmp_path / "s.csv", "date,sku\n2024-03-01,0002\n"), store, 70)
    trends(store)
    before = comparable_columns(read_tables(store))
    shutil.copytree(migrated, store, ignore=shutil.ignore_patterns("_*"), dirs_exist_ok=True)
    (store / "items/part.parquet").write_bytes(b"PAR1")
    assert repair_and_check(store).facts["Undo"] == "works as before"
    assert_tables_match(store, before)


def test_only_the_damaged_feeds_runs_can_no_longer_be_undone(store):
    runs = table(store, "runs").with_row_index().filter(kind="sales", status="completed")
    till = runs.filter(name="till").row(0, named=True)
    remove(store / f"_private/sales/batches/{till['index']}-0.parquet")
    assert till["run_id"] in repair_and_check(store).facts["Undo"]
    with pytest.raises(InputError, match="can no longer be undone"):
        undo(till["run_id"], Settings(store=store))
    undo(runs["run_id"][0], Settings(store=store))
    assert table(store, "sales").filter(feed="till").height == 2


def test_loads_after_a_repair_give_the_same_tables_as_without_damage(store, tmp_path):
    undamaged = shutil.copytree(store, tmp_path / "whole")
    remove(store / "_private")
    repair_and_check(store)
    make_fixture.write_inputs(tmp_path)
    make_fixture.write_listing(tmp_path / "later.csv", range(5, 85), "Later")
    (tmp_path / "30.png").unlink()
    write(tmp_path / "more.csv", wide(dyed(2, seed=3), ["a", "i40"]))
    for target_store in (store, undamaged):
        load(
            tmp_path / "later.csv", target_store, 50, {"calibrate": {"words": {"Lagoon": "green"}}}
        )
        sell([tmp_path / f"orders-2024-0{n}-01.csv" for n in (1, 2)], target_store, 50)
        sell(tmp_path / "till.csv", target_store, None, feed="till", overlap="add")
        reduce(tmp_path / "more.csv", target_store, 2000, append=True)
    assert families(store) == families(undamaged)
    expected = comparable_columns(read_tables(undamaged))
    assert_tables_match(
        store, {name: expected[name] for name in ("items", "listings", "skus", "sales")}
    )
    assert table(store, "spectra").height == expected["spectra"].height


def test_spectra_keep_their_load_dates_after_a_repair(tmp_path):
    store = tmp_path / "new"
    for date, ids in ((1, "ab"), (3, "bc")):
        reduce(write(tmp_path / "s.csv", wide(dyed(2, seed=date), ids)), store, date, append=True)
    remove(store / "_private")
    repair_and_check(store)
    reduce(write(tmp_path / "s.csv", wide(dyed(2), "ab")), store, 2, append=True)
    dates = table(store, "spectra").sort("sample_id")["date"].to_list()
    assert dates == [day(2), day(3), day(3)]
    with pytest.raises(InputError, match=r"--model: .*'lab' is missing"):
        reduce(tmp_path / "s.csv", store, dataset="other", model="lab")


@pytest.mark.parametrize("name", ["items", "listings", "palettes", "images", "sales", "spectra"])
def test_data_lost_from_both_log_and_table_is_reported(store, name):
    before = read_tables(store)
    remove(store / "_private", store / name)
    assert "LOST" in str(repair_and_check(store).notes)
    assert set(families(store)) == set(before["items"]["item_id"])
    if name != "sales":
        assert_tables_match(store, {"sales": before["sales"]})


def test_sales_are_rebuilt_from_their_batches_alone(store):
    """Batches are the internal files of sales lines. Their index (`pointers`) is lost too."""
    before = read_tables(store)
    remove(store / "sales", store / "_private/sales/pointers")
    repair_and_check(store)
    assert_tables_match(store, {"sales": before["sales"]})


def test_without_any_record_of_the_runs_nothing_is_touched(store):
    remove(store / "_private", store / "runs")
    with pytest.raises(DamagedStoreError, match=r"cannot repair.*runs\.json and the table `runs`"):
        repair(Settings(store=store))
    assert pl.read_parquet(store / "items/part.parquet", glob=False).height


def test_the_repair_command_reports_what_it_found(store, tmp_path):
    assert "the store is whole" in command("repair", "--store", store)[1]
    remove(store / "_private")
    _, stderr = command("repair", "--store", store)
    assert "_private/ is missing" in stderr
    assert "can no longer be undone" in stderr
    assert "not a dyelot store" in command("repair", "--store", tmp_path / "none", status=2)[1]


def restore(backup, store, *names):
    """Replace the named files and folders of `store` with their copies in `backup`."""
    for name in names:
        remove(store / name)
        copy = shutil.copytree if (backup / name).is_dir() else shutil.copy
        copy(backup / name, store / name)


def load_more(store, folder):
    """Load a new catalogue feed, sales and spectra into a store, and rebuild its trends."""
    make_fixture.write_inputs(folder)
    write(folder / "more.csv", "id,image\nnew,0.png\n")
    load(folder / "more.csv", store, 70, feed="new")
    sell(write(folder / "s.csv", "date,sku\n2024-03-01,0002\n"), store, 70)
    reduce(write(folder / "l.csv", wide(dyed(2, seed=7), "pq")), store, dataset="new")
    trends(store)


@pytest.mark.parametrize("manifest", ["old", "lost"])
def test_tables_that_are_newer_than_a_restored_ledger_are_kept(store, migrated, tmp_path, manifest):
    """The ledger is the store's internal list of runs."""
    load_more(store, tmp_path)
    before = comparable_columns(read_tables(store))
    restore(migrated, store, "_private", "dyelot.json")
    if manifest == "lost":
        remove(store / "dyelot.json")
    repair_and_check(store)
    assert_tables_match(store, before)


def test_an_outdated_table_does_not_replace_what_is_left_of_a_log(store, migrated, tmp_path):
    load_more(store, tmp_path)
    restore(migrated, store, "sales", "items", "listings", "palettes")
    remove(min(store.glob("_private/sales/batches/*")), min(store.glob("_private/colours/*")))
    notes = str(repair_and_check(store).notes)
    assert (notes.count("LOST") >= 2, "before-repair" in notes) == (True, True)
    assert "new" in families(store)
    assert day(61) in table(store, "sales")["date"]


def test_logs_are_used_without_any_manifest(store):
    before = comparable_columns(read_tables(store))
    remove(*(store / name for name in ("dyelot.json", "_private/manifest.json", "items", "sales")))
    repair_and_check(store)
    assert_tables_match(store, before)


def test_a_second_repair_keeps_undamaged_feeds_and_datasets_undoable(store, tmp_path):
    remove(store / "_private")
    repair_and_check(store)
    kept = [
        sell(write(tmp_path / "s.csv", "date,sku\n2024-03-01,0002\n"), store, 70),
        reduce(write(tmp_path / "l.csv", wide(dyed(2, seed=7), "pq")), store, 2000, append=True),
    ]
    batches = set(store.glob("_private/s*/batches/*"))
    sell(tmp_path / "s.csv", store, feed="other")
    reduce(write(tmp_path / "m.csv", wide(dyed(2, seed=8), "pq")), store, dataset="other")
    remove(*set(store.glob("_private/s*/batches/*")) - batches)
    repair_and_check(store)
    for summary in kept:
        undo(summary.run_id, Settings(store=store))


def test_an_older_export_does_not_replace_a_newer_one_after_a_repair(tmp_path):
    def export(quantity, date):
        """Load a sales export, made on day `date`, whose one order line has this quantity."""
        lines = f"order_id,date,sku,quantity\n1,2024-01-05,a,{quantity}\n"
        sell(write(tmp_path / "s.csv", lines), tmp_path / "new", date)

    export(5, 32)
    remove(tmp_path / "new/_private")
    repair_and_check(tmp_path / "new")
    export(1, 10)
    assert table(tmp_path / "new", "sales")["quantity"].to_list() == [5]


def test_a_truncated_intent_file_is_not_damage(store):
    """The intent file lists the file changes of an unfinished commit."""
    write(store / "_private/intent.json", "")
    assert "whole" in repair_and_check(store).facts["Found"]


def test_an_interrupted_commit_whose_intent_is_lost_is_reported(store, tmp_path):
    """The intent, which is in `_private/`, lists the file changes that would finish the commit."""
    replace = os.replace

    def crashing_replace(source, target):
        """Act as `os.replace`, but crash after the new sales are in place and before `runs` is."""
        if Path(target).parent.name == "runs" and any(store.glob("sales/other*")):
            raise SystemExit
        replace(source, target)

    with mock.patch("os.replace", crashing_replace), pytest.raises(SystemExit):
        sell(write(tmp_path / "s.csv", "date,sku\n2024-01-31,new\n"), store, feed="other")
    remove(store / "_private")
    assert repair_and_check(store).notes[0].startswith("LOST: the end of run")
