"""A store of each format opens whole, without its photos and exports, and can still be undone."""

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
from tests.store.fixture import assert_whole, published, unpacked

EVERY_FORMAT = pytest.mark.parametrize("number", range(1, FORMAT + 1))


def derive_again(store):
    with open_writer(store) as writer, writer.run("republish"):
        return stage_tables_of(writer, writer.runs)


@EVERY_FORMAT
def test_it_is_read_as_it_is(tmp_path, number):
    store = unpacked(number, tmp_path)
    before, files = published(store), {path: path.stat() for path in store.rglob("*.*")}
    assert all(rows.height for rows in before.values())
    assert_whole(store, before)
    assert {path: path.stat().st_mtime for path in store.rglob("*.*")} == {
        path: state.st_mtime for path, state in files.items()
    }


@EVERY_FORMAT
def test_its_private_rows_still_give_its_tables(tmp_path, number):
    store = unpacked(number, tmp_path)
    before = published(store)
    with open_writer(store):
        assert json.loads((store / "dyelot.json").read_text())["format"] == FORMAT
    assert_whole(store, before)
    assert derive_again(store) == []
    trends(store, period="week")
    assert_whole(store, before)
    assert table(store, "spectra")["date"].null_count() == 0


@EVERY_FORMAT
def test_each_old_run_is_undone_as_its_own_release_did(tmp_path, number):
    store = unpacked(number, tmp_path)
    expected = sorted((tmp_path / "undone").iterdir())
    assert len(expected) == 8
    for folder in expected:
        copy = shutil.copytree(store, tmp_path / folder.name)
        undo(folder.name, Settings(store=copy))
        assert_whole(copy, {path.stem: pl.read_parquet(path) for path in folder.iterdir()})
        assert table(copy, "trends")["period"].dt.weekday().unique().to_list() == [1]


@EVERY_FORMAT
def test_more_is_loaded(tmp_path, number):
    store = unpacked(number, tmp_path)
    before, named = published(store), families(store)
    make_fixture.write_inputs(tmp_path)
    shutil.copy(tmp_path / "16.png", tmp_path / "15.png")
    (tmp_path / "30.png").unlink()
    load(tmp_path / "2024-02-01.csv", store, 40, {"calibrate": {"words": {"Lagoon": "green"}}})
    sell(tmp_path / "orders-2024-02-01.csv", store, 40)
    sell(write(tmp_path / "new.csv", "date,sku,price\n2024-03-01,0002,5\n"), store, 70)
    assert named["i30"] == "green"  # as calibrated: the shipped model says blue
    by_label_alone = {"i7": "red", "i8": "blue", "i11": "blue"}
    assert families(store) == named | by_label_alone | {"i15": named["i16"]}
    assert table(store, "sales").height == before["sales"].height + 1
    assert sorted(table(store, "disagreements")["item_id"]) == ["i1", "i15"]


@EVERY_FORMAT
def test_a_new_label_needs_no_photo_of_an_old_store(tmp_path, number):
    store = unpacked(number, tmp_path)
    make_fixture.write_inputs(tmp_path)
    for gone in (30, 31):
        (tmp_path / f"{gone}.png").unlink()
    listing = tmp_path / "2024-02-01.csv"
    text = listing.read_text().replace("30.png,Lagoon", "30.png,Blue")
    load(write(listing, text.replace("31.png,Dark Red", "31.png,Green")), store, 40)
    assert (families(store)["i30"], families(store)["i31"]) == ("blue", "red")
    assert "i31" in table(store, "disagreements")["item_id"]


@EVERY_FORMAT
def test_photos_of_an_earlier_model_keep_their_names_until_its_calibration_is_undone(
    tmp_path, number
):
    store = unpacked(number, tmp_path)
    before = published(store)
    calibrate(store)
    assert_whole(store, {"items": before["items"], "palettes": before["palettes"]})
    calibrate(store, reset=True)
    (run_id,) = before["runs"].filter(kind="calibrate")["run_id"]
    assert_whole(
        store, {"palettes": pl.read_parquet(tmp_path / f"undone/{run_id}/palettes.parquet")}
    )


def test_a_store_with_every_kind_of_load_still_gives_its_tables(tmp_path):
    store = unpacked("2-every-kind", tmp_path)
    before = published(store)
    assert all(before[name].height for name in ("batches", "stock", "card", "photo_checks"))
    derive_again(store)
    trends(store, period="week")
    assert_whole(store, before)
    for folder in (tmp_path / "undone").iterdir():
        copy = shutil.copytree(store, tmp_path / folder.name)
        undo(folder.name, Settings(store=copy))
        assert_whole(copy, {path.stem: pl.read_parquet(path) for path in folder.iterdir()})


def test_a_death_at_any_step_of_the_migration_loses_nothing(tmp_path, monkeypatch):
    first = unpacked(1, tmp_path)
    before = published(first)
    for step in itertools.count():
        calls = itertools.count()

        def dying(*paths, calls=calls, step=step, replace=os.replace):
            if next(calls) >= step:
                raise OSError("dead")
            replace(*paths)

        store = shutil.copytree(first, tmp_path / f"store{step}")
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", dying)
            try:
                with open_writer(store):
                    break
            except DyelotError:
                pass
        assert_whole(store, before)
        derive_again(store)
        assert_whole(store, before)
    assert step > 10


@pytest.mark.parametrize(
    "lost", ["runs.json", "records", "colours", "corrections", "calibrations", "spectra", "sales"]
)
def test_an_old_store_that_lacks_a_file_is_refused_or_stays_whole(tmp_path, lost):
    first = unpacked(1, tmp_path)
    before = published(first)
    files = [path for path in first.glob("_private/**/*.*") if lost in path.parts[-3:]]
    refusals = 0
    for number, file in enumerate(files):
        store = shutil.copytree(first, tmp_path / str(number))
        (store / file.relative_to(first)).unlink()
        try:
            derive_again(store)
        except DamagedStoreError as error:
            assert f"_private/{lost}" in str(error)  # noqa: PT017
            assert json.loads((store / "dyelot.json").read_text()) == {"format": 1}
            refusals += 1
        assert_whole(store, before)
    assert refusals


def test_secrets_that_format_1_published_are_hidden(tmp_path):
    store = unpacked(1, tmp_path)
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
    derive_again(store)
    assert Store(store).items.filter(item_id="i4").collect()["image"].item().endswith("?zq=***")


def test_an_export_that_format_1_dated_by_its_loading_yields_to_a_later_line(tmp_path):
    store = unpacked(1, tmp_path)
    lines = "date,sku,price\n2023-06-01,0002,\n2023-06-01,0002,\n2023-06-02,0002,\n"
    assert "older" not in str(
        sell(write(tmp_path / "s.csv", lines), store, None, feed="till").notes
    )
    assert table(store, "sales").filter(feed="till").height == 3


def test_dated_spectra_add_to_an_old_dataset_and_never_put_old_over_new(tmp_path):
    store = unpacked(1, tmp_path)
    before = published(store)["spectra"].filter(dataset="lab").select("sample_id", "hex").rows()
    reduce(write(tmp_path / "old.csv", wide(dyed(2, seed=5), ["a", "z"])), store, 1, append=True)
    after = table(store, "spectra").filter(dataset="lab").select("sample_id", "hex").rows()
    assert (after[0][0], after[1:]) == ("z", before)


def test_an_old_store_with_a_table_from_an_older_backup_is_refused(tmp_path):
    store = unpacked(1, tmp_path)
    (part,) = store.glob("sales/main-*")
    whole = pl.read_parquet(part)
    whole.head(10).write_parquet(part)
    with pytest.raises(DamagedStoreError, match=f"{part.name} is altered"):
        derive_again(store)
    repair(Settings(store=store))
    assert table(store, "sales").filter(feed="main").height == whole.height


def test_a_users_copy_of_a_part_is_not_adopted(tmp_path):
    store = unpacked(1, tmp_path)
    lines = Store(store).sales.collect().height
    (part,) = store.glob("sales/main-*")
    copy = shutil.copy(part, part.with_name(f"backup-{part.name}"))
    assert Store(store).sales.collect().height == lines
    derive_again(store)
    assert (Store(store).sales.collect().height, copy.exists()) == (lines, True)


def test_an_old_dataset_yields_to_its_own_file_under_its_true_date(tmp_path):
    store = unpacked(1, tmp_path)
    source = write(tmp_path / "1.csv", wide(dyed(1, seed=5), "a"))
    ledger = store / "_private/runs.json"
    write(ledger, ledger.read_text().replace("/srv/shop/lab.csv", str(source)))
    reduce(source, store, 1, append=True)
    reduce(write(tmp_path / "2.csv", wide(dyed(1, seed=6), "a")), store, 2, append=True)
    assert table(store, "spectra").filter(dataset="lab")["date"].to_list() == [day(2)]
