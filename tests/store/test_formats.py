"""Tests that a saved store of each format can still be read, migrated, loaded into and undone.

The saved stores come without their photos and exports.
"""

import itertools
import json
import os
import shutil

import polars as pl
import pytest

from dyelot import DyelotError, Settings, Store
from dyelot.errors import DamagedStoreError
from dyelot.pipeline.jobs.repair import repair
from dyelot.pipeline.jobs.undo import undo
from dyelot.pipeline.loads.open_load import stage_tables_of
from dyelot.store.manifest import FORMAT
from dyelot.store.writer import open_writer
from tests.curves import dyed, wide
from tests.running import calibrate, day, families, load, reduce, sell, table, trends, write
from tests.store import make_fixture
from tests.store.fixture import assert_tables_match, read_tables, unpack_fixture

EVERY_FORMAT = pytest.mark.parametrize("number", range(1, FORMAT + 1))


def rederive_tables(store):
    """Derive the tables of every load again from the private logs, and return the notes."""
    with open_writer(store) as writer, writer.run("republish"):
        return stage_tables_of(writer, writer.runs)


@EVERY_FORMAT
def test_reading_a_saved_store_changes_no_file(tmp_path, number):
    store = unpack_fixture(number, tmp_path)
    before, files = read_tables(store), {path: path.stat() for path in store.rglob("*.*")}
    assert all(rows.height for rows in before.values())
    assert_tables_match(store, before)
    assert {path: path.stat().st_mtime for path in store.rglob("*.*")} == {
        path: stat.st_mtime for path, stat in files.items()
    }


@EVERY_FORMAT
def test_the_logs_of_a_saved_store_reproduce_its_tables(tmp_path, number):
    store = unpack_fixture(number, tmp_path)
    before = read_tables(store)
    with open_writer(store):
        assert json.loads((store / "dyelot.json").read_text())["format"] == FORMAT
    assert_tables_match(store, before)
    assert rederive_tables(store) == []
    trends(store, period="week")
    assert_tables_match(store, before)
    assert table(store, "spectra")["date"].null_count() == 0


@EVERY_FORMAT
def test_undoing_an_old_run_gives_the_tables_that_its_release_gave(tmp_path, number):
    store = unpack_fixture(number, tmp_path)
    expected = sorted((tmp_path / "undone").iterdir())
    assert len(expected) == 8
    for folder in expected:
        copy = shutil.copytree(store, tmp_path / folder.name)
        undo(folder.name, Settings(store=copy))
        assert_tables_match(copy, {path.stem: pl.read_parquet(path) for path in folder.iterdir()})
        assert table(copy, "trends")["period"].dt.weekday().unique().to_list() == [1]


@EVERY_FORMAT
def test_a_saved_store_accepts_new_loads(tmp_path, number):
    store = unpack_fixture(number, tmp_path)
    before, old_families = read_tables(store), families(store)
    make_fixture.write_inputs(tmp_path)
    shutil.copy(tmp_path / "16.png", tmp_path / "15.png")
    (tmp_path / "30.png").unlink()
    load(tmp_path / "2024-02-01.csv", store, 40, {"calibrate": {"words": {"Lagoon": "green"}}})
    sell(tmp_path / "orders-2024-02-01.csv", store, 40)
    sell(write(tmp_path / "new.csv", "date,sku,price\n2024-03-01,0002,5\n"), store, 70)
    assert old_families["i30"] == "green"  # from the calibration: the default model says blue
    by_label_alone = {"i7": "red", "i8": "blue", "i11": "blue"}
    assert families(store) == old_families | by_label_alone | {"i15": old_families["i16"]}
    assert table(store, "sales").height == before["sales"].height + 1
    assert sorted(table(store, "disagreements")["item_id"]) == ["i1", "i15"]


@EVERY_FORMAT
def test_a_changed_label_is_applied_without_the_items_photo(tmp_path, number):
    store = unpack_fixture(number, tmp_path)
    make_fixture.write_inputs(tmp_path)
    for photo_number in (30, 31):
        (tmp_path / f"{photo_number}.png").unlink()
    listing = tmp_path / "2024-02-01.csv"
    text = listing.read_text().replace("30.png,Lagoon", "30.png,Blue")
    load(write(listing, text.replace("31.png,Dark Red", "31.png,Green")), store, 40)
    assert (families(store)["i30"], families(store)["i31"]) == ("blue", "red")
    assert "i31" in table(store, "disagreements")["item_id"]


@EVERY_FORMAT
def test_names_from_an_old_calibration_are_kept_until_a_reset(tmp_path, number):
    store = unpack_fixture(number, tmp_path)
    before = read_tables(store)
    calibrate(store)
    assert_tables_match(store, {"items": before["items"], "palettes": before["palettes"]})
    calibrate(store, reset=True)
    (run_id,) = before["runs"].filter(kind="calibrate")["run_id"]
    assert_tables_match(
        store, {"palettes": pl.read_parquet(tmp_path / f"undone/{run_id}/palettes.parquet")}
    )


def without_estimates(tables):
    """Leave out the estimates of appeal, which a later release may make by a better method."""
    return {name: rows for name, rows in tables.items() if not name.endswith("appeal")}


def test_a_store_with_every_kind_of_load_reproduces_its_tables(tmp_path):
    store = unpack_fixture("2-every-kind", tmp_path)
    before = read_tables(store)
    assert all(before[name].height for name in ("batches", "stock", "card", "photo_checks"))
    rederive_tables(store)
    trends(store, period="week")
    assert_tables_match(store, without_estimates(before))
    for folder in (tmp_path / "undone").iterdir():
        copy = shutil.copytree(store, tmp_path / folder.name)
        undo(folder.name, Settings(store=copy))
        expected = {path.stem: pl.read_parquet(path) for path in folder.iterdir()}
        assert_tables_match(copy, without_estimates(expected))


def test_a_crash_at_any_step_of_the_migration_loses_nothing(tmp_path, monkeypatch):
    original = unpack_fixture(1, tmp_path)
    before = read_tables(original)
    for step in itertools.count():
        calls = itertools.count()

        def failing_replace(*paths, calls=calls, step=step, replace=os.replace):
            if next(calls) >= step:
                raise OSError("dead")
            replace(*paths)

        store = shutil.copytree(original, tmp_path / f"store{step}")
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", failing_replace)
            try:
                with open_writer(store):
                    break
            except DyelotError:
                pass
        assert_tables_match(store, before)
        rederive_tables(store)
        assert_tables_match(store, before)
    assert step > 10


@pytest.mark.parametrize(
    "lost", ["runs.json", "records", "colours", "corrections", "calibrations", "spectra", "sales"]
)
def test_an_old_store_that_lacks_a_file_is_refused_or_keeps_its_tables(tmp_path, lost):
    original = unpack_fixture(1, tmp_path)
    before = read_tables(original)
    files = [path for path in original.glob("_private/**/*.*") if lost in path.parts[-3:]]
    refusals = 0
    for number, file in enumerate(files):
        store = shutil.copytree(original, tmp_path / str(number))
        (store / file.relative_to(original)).unlink()
        try:
            rederive_tables(store)
        except DamagedStoreError as error:
            assert f"_private/{lost}" in str(error)  # noqa: PT017
            assert json.loads((store / "dyelot.json").read_text()) == {"format": 1}
            refusals += 1
        assert_tables_match(store, before)
    assert refusals


def test_migration_redacts_secrets_that_an_old_store_published(tmp_path):
    store = unpack_fixture(1, tmp_path)
    url = "https://cdn.example/4.png?zq=hunter2"
    photo = pl.element().struct.with_fields(pl.field("image").replace("4.png", url))
    for path in store.glob("_private/records/*"):
        pl.read_parquet(path).with_columns(pl.col("photos").list.eval(photo)).write_parquet(path)
    for path in (store / "items/part.parquet", store / "images/part.parquet"):
        pl.read_parquet(path).with_columns(pl.col("image").replace("4.png", url)).write_parquet(
            path
        )
    with open_writer(store):
        assert "hunter2" not in str([pl.read_parquet(p).rows() for p in store.rglob("*.parquet")])
    rederive_tables(store)
    assert Store(store).items.filter(item_id="i4").collect()["image"].item().endswith("?zq=***")


def test_an_export_with_a_later_line_replaces_an_old_stores_undated_export(tmp_path):
    store = unpack_fixture(1, tmp_path)
    lines = "date,sku,price\n2023-06-01,0002,\n2023-06-01,0002,\n2023-06-02,0002,\n"
    assert "older" not in str(
        sell(write(tmp_path / "s.csv", lines), store, None, feed="till").notes
    )
    assert table(store, "sales").filter(feed="till").height == 3


def test_appending_earlier_spectra_to_an_old_dataset_replaces_no_sample(tmp_path):
    store = unpack_fixture(1, tmp_path)
    before = read_tables(store)["spectra"].filter(dataset="lab").select("sample_id", "hex").rows()
    reduce(write(tmp_path / "old.csv", wide(dyed(2, seed=5), ["a", "z"])), store, 1, append=True)
    after = table(store, "spectra").filter(dataset="lab").select("sample_id", "hex").rows()
    assert (after[0][0], after[1:]) == ("z", before)


def test_an_old_store_with_a_table_from_an_older_backup_is_refused(tmp_path):
    store = unpack_fixture(1, tmp_path)
    (part,) = store.glob("sales/main-*")
    all_rows = pl.read_parquet(part)
    all_rows.head(10).write_parquet(part)
    with pytest.raises(DamagedStoreError, match=f"{part.name} is altered"):
        rederive_tables(store)
    repair(Settings(store=store))
    assert table(store, "sales").filter(feed="main").height == all_rows.height


def test_a_users_copy_of_a_table_file_is_neither_read_nor_deleted(tmp_path):
    store = unpack_fixture(1, tmp_path)
    lines = Store(store).sales.collect().height
    (part,) = store.glob("sales/main-*")
    copy = shutil.copy(part, part.with_name(f"backup-{part.name}"))
    assert Store(store).sales.collect().height == lines
    rederive_tables(store)
    assert (Store(store).sales.collect().height, copy.exists()) == (lines, True)


def test_reloading_an_old_datasets_file_with_a_date_lets_later_files_replace_it(tmp_path):
    store = unpack_fixture(1, tmp_path)
    source = write(tmp_path / "1.csv", wide(dyed(1, seed=5), "a"))
    ledger = store / "_private/runs.json"
    write(ledger, ledger.read_text().replace("/srv/shop/lab.csv", str(source)))
    reduce(source, store, 1, append=True)
    reduce(write(tmp_path / "2.csv", wide(dyed(1, seed=6), "a")), store, 2, append=True)
    assert table(store, "spectra").filter(dataset="lab")["date"].to_list() == [day(2)]
