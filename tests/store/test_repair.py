"""Whatever a store loses, a repair gives back what the rest still says."""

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
from tests.store.fixture import assert_whole, published, unpacked

PRIVATE = [log for kind in KINDS.values() for log in kind.logs]


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    store = unpacked(1, tmp_path_factory.mktemp("migrated"))
    trends(store, period="week")
    return store


@pytest.fixture
def store(migrated, tmp_path):
    return shutil.copytree(migrated, tmp_path / "the [store]")


def remove(*paths):
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def repaired(store):
    summary = repair(Settings(store=store))
    command("status", "--check", "--store", store)
    return summary


def without_later_columns(tables):
    """What a repair itself changes, and what format 1 left to the next publishing."""
    later = {
        "runs": ["undoable", "settings"],
        "spectra": ["date", "named", "illuminant", "observer"],
    }
    later["items"] = ["photo_family", "confidence"]
    return {
        name: rows.drop(later.get(name, []), strict=False)
        for name, rows in tables.items()
        if rows.height or name != "photo_checks"
    }


def test_every_private_folder_belongs_to_a_kind(store):
    folders = {path.name for path in (store / "_private").iterdir() if any(path.glob("*"))}
    assert folders | {"stock", "cards", "qc"} == set(PRIVATE)  # format 1 had none of those


@pytest.mark.parametrize("lost", ["", "runs.json", "manifest.json", *PRIVATE])
@pytest.mark.parametrize("number", [1, 2])
def test_the_tables_outlast_any_private_loss(store, tmp_path, lost, number):
    store = unpacked(1, tmp_path) if number == 1 else store
    before = without_later_columns(published(store))
    remove(store / "_private" / lost)
    summary = repaired(store)
    assert_whole(store, before)
    assert "LOST" not in str(summary.notes)
    for run in Store(store).runs.filter(undoable=False).collect().iter_rows(named=True):
        assert run["run_id"] in summary.facts["Undo"]
    sell(write(tmp_path / "s.csv", "date,sku\n2024-03-01,0002\n"), store, 70)
    assert table(store, "sales").height == before["sales"].height + 1


@pytest.mark.parametrize("number", [1, 2])
def test_the_private_folder_outlasts_the_loss_of_everything_else(store, tmp_path, number):
    store = unpacked(1, tmp_path / "old") if number == 1 else store
    before = without_later_columns(published(store))
    kept = {"_private", "dyelot.json"} if number == 1 else {"_private"}
    remove(*(path for path in store.iterdir() if path.name not in kept))
    summary = repaired(store)
    assert summary.facts["Undo"] == "works as before"
    if number == 1:  # its calibration's names stood only in the tables
        assert "LOST: the names that an old calibration gave" in str(summary.notes)
        (run_id,) = before["runs"].filter(kind="calibrate")["run_id"]
        before |= {
            path.stem: pl.read_parquet(path)
            for path in (tmp_path / "old/undone" / run_id).iterdir()
        }
        before = without_later_columns(
            {name: before[name] for name in ("items", "palettes", "sales", "skus", "spectra")}
        )
    assert_whole(store, before)
    assert (store / "report.html").exists()


def test_a_store_of_nothing_but_its_tables(store):
    before = without_later_columns(published(store))
    remove(store / "_private", store / "dyelot.json")
    repaired(store)
    assert_whole(store, before)


def test_altered_and_outdated_tables_are_published_again(store, migrated, tmp_path):
    sell(write(tmp_path / "s.csv", "date,sku\n2024-03-01,0002\n"), store, 70)
    trends(store)
    before = without_later_columns(published(store))
    shutil.copytree(migrated, store, ignore=shutil.ignore_patterns("_*"), dirs_exist_ok=True)
    (store / "items/part.parquet").write_bytes(b"PAR1")
    assert repaired(store).facts["Undo"] == "works as before"
    assert_whole(store, before)


def test_only_the_damaged_feed_loses_its_undo(store):
    runs = table(store, "runs").with_row_index().filter(kind="sales", status="completed")
    till = runs.filter(name="till").row(0, named=True)
    remove(store / f"_private/sales/batches/{till['index']}-0.parquet")
    assert till["run_id"] in repaired(store).facts["Undo"]
    with pytest.raises(InputError, match="can no longer be undone"):
        undo(till["run_id"], Settings(store=store))
    undo(runs["run_id"][0], Settings(store=store))
    assert table(store, "sales").filter(feed="till").height == 2


def test_loads_after_a_repair_give_what_they_would_have(store, tmp_path):
    whole = shutil.copytree(store, tmp_path / "whole")
    remove(store / "_private")
    repaired(store)
    make_fixture.write_inputs(tmp_path)
    make_fixture.write_listing(tmp_path / "later.csv", range(5, 85), "Later")
    (tmp_path / "30.png").unlink()
    write(tmp_path / "more.csv", wide(dyed(2, seed=3), ["a", "i40"]))
    for each in (store, whole):
        load(tmp_path / "later.csv", each, 50, {"calibrate": {"words": {"Lagoon": "green"}}})
        sell([tmp_path / f"orders-2024-0{n}-01.csv" for n in (1, 2)], each, 50)
        sell(tmp_path / "till.csv", each, None, feed="till", overlap="add")
        reduce(tmp_path / "more.csv", each, 2000, append=True)
    assert families(store) == families(whole)
    expected = without_later_columns(published(whole))
    assert_whole(store, {name: expected[name] for name in ("items", "listings", "skus", "sales")})
    assert table(store, "spectra").height == expected["spectra"].height


def test_dated_spectra_keep_their_dates(tmp_path):
    store = tmp_path / "new"
    for date, ids in ((1, "ab"), (3, "bc")):
        reduce(write(tmp_path / "s.csv", wide(dyed(2, seed=date), ids)), store, date, append=True)
    remove(store / "_private")
    repaired(store)
    reduce(write(tmp_path / "s.csv", wide(dyed(2), "ab")), store, 2, append=True)
    dates = table(store, "spectra").sort("sample_id")["date"].to_list()
    assert dates == [day(2), day(3), day(3)]
    with pytest.raises(InputError, match=r"--model: .*'lab' is missing"):
        reduce(tmp_path / "s.csv", store, dataset="other", model="lab")


@pytest.mark.parametrize("name", ["items", "listings", "palettes", "images", "sales", "spectra"])
def test_what_is_lost_on_both_sides_is_named(store, name):
    before = published(store)
    remove(store / "_private", store / name)
    assert "LOST" in str(repaired(store).notes)
    assert set(families(store)) == set(before["items"]["item_id"])
    if name != "sales":
        assert_whole(store, {"sales": before["sales"]})


def test_sales_come_back_from_their_batches_alone(store):
    before = published(store)
    remove(store / "sales", store / "_private/sales/pointers")
    repaired(store)
    assert_whole(store, {"sales": before["sales"]})


def test_without_any_record_of_the_runs_nothing_is_touched(store):
    remove(store / "_private", store / "runs")
    with pytest.raises(DamagedStoreError, match="nothing says which loads count"):
        repair(Settings(store=store))
    assert pl.read_parquet(store / "items/part.parquet", glob=False).height


def test_the_command(store, tmp_path):
    assert "the store is whole" in command("repair", "--store", store)[1]
    remove(store / "_private")
    _, said = command("repair", "--store", store)
    assert "_private/ is missing" in said
    assert "can no longer be undone" in said
    assert "not a dyelot store" in command("repair", "--store", tmp_path / "none", status=2)[1]


def restore(backup, store, *names):
    for name in names:
        remove(store / name)
        copy = shutil.copytree if (backup / name).is_dir() else shutil.copy
        copy(backup / name, store / name)


def load_more(store, folder):
    make_fixture.write_inputs(folder)
    write(folder / "more.csv", "id,image\nnew,0.png\n")
    load(folder / "more.csv", store, 70, feed="new")
    sell(write(folder / "s.csv", "date,sku\n2024-03-01,0002\n"), store, 70)
    reduce(write(folder / "l.csv", wide(dyed(2, seed=7), "pq")), store, dataset="new")
    trends(store)


@pytest.mark.parametrize("marker", ["old", "lost"])
def test_tables_that_are_newer_than_a_restored_history_prevail(store, migrated, tmp_path, marker):
    load_more(store, tmp_path)
    before = without_later_columns(published(store))
    restore(migrated, store, "_private", "dyelot.json")
    if marker == "lost":
        remove(store / "dyelot.json")
    repaired(store)
    assert_whole(store, before)


def test_an_outdated_table_does_not_replace_what_is_left_of_a_log(store, migrated, tmp_path):
    load_more(store, tmp_path)
    restore(migrated, store, "sales", "items", "listings", "palettes")
    remove(min(store.glob("_private/sales/batches/*")), min(store.glob("_private/colours/*")))
    notes = str(repaired(store).notes)
    assert (notes.count("LOST") >= 2, "before-repair" in notes) == (True, True)
    assert "new" in families(store)
    assert day(61) in table(store, "sales")["date"]


def test_logs_are_used_without_any_manifest(store):
    before = without_later_columns(published(store))
    remove(*(store / name for name in ("dyelot.json", "_private/manifest.json", "items", "sales")))
    repaired(store)
    assert_whole(store, before)


def test_a_second_repair_leaves_whole_feeds_and_datasets_alone(store, tmp_path):
    remove(store / "_private")
    repaired(store)
    kept = [
        sell(write(tmp_path / "s.csv", "date,sku\n2024-03-01,0002\n"), store, 70),
        reduce(write(tmp_path / "l.csv", wide(dyed(2, seed=7), "pq")), store, 2000, append=True),
    ]
    batches = set(store.glob("_private/s*/batches/*"))
    sell(tmp_path / "s.csv", store, feed="other")
    reduce(write(tmp_path / "m.csv", wide(dyed(2, seed=8), "pq")), store, dataset="other")
    remove(*set(store.glob("_private/s*/batches/*")) - batches)
    repaired(store)
    for summary in kept:
        undo(summary.run_id, Settings(store=store))


def test_an_older_export_still_loses_after_a_repair(tmp_path):
    def export(quantity, date):
        lines = f"order_id,date,sku,quantity\n1,2024-01-05,a,{quantity}\n"
        sell(write(tmp_path / "s.csv", lines), tmp_path / "new", date)

    export(5, 32)
    remove(tmp_path / "new/_private")
    repaired(tmp_path / "new")
    export(1, 10)
    assert table(tmp_path / "new", "sales")["quantity"].to_list() == [5]


def test_an_intent_that_a_copy_cut_short(store):
    write(store / "_private/intent.json", "")
    assert "whole" in repaired(store).facts["Found"]


def test_a_killed_commit_whose_journal_is_lost_is_not_passed_off_as_whole(store, tmp_path):
    replace = os.replace

    def dying(source, target):
        if Path(target).parent.name == "runs" and any(store.glob("sales/other*")):
            raise SystemExit
        replace(source, target)

    with mock.patch("os.replace", dying), pytest.raises(SystemExit):
        sell(write(tmp_path / "s.csv", "date,sku\n2024-01-31,new\n"), store, feed="other")
    remove(store / "_private")
    assert repaired(store).notes[0].startswith("LOST: the end of run")
