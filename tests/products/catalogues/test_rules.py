"""The history of listings, the photo cache, and the guard against mass delisting."""

import os
import random
import shutil

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dyelot import DyelotError, InputError
from dyelot.products.catalogues import measure
from dyelot.products.catalogues.listing_log import effective_loads, validity_periods
from dyelot.store.ledger import Run
from tests.pictures import BLUE, GREEN, RED, saved, shirt, write_shirts
from tests.running import day, families, load, table, tables, write


@pytest.fixture
def write_listing(tmp_path):
    """Return a function that writes a listing, given each item's space-separated photo names."""
    write_shirts(tmp_path, red=RED, blue=BLUE, green=GREEN)

    def write(**photos):
        rows = [
            f"{item},{'|'.join(f'{n}.png' for n in names.split())}"
            for item, names in photos.items()
        ]
        (tmp_path / "list.csv").write_text("\n".join(["id,image", *rows]))
        return tmp_path / "list.csv"

    return write


def photo_counts(summary):
    """Return how many photos a run measured, reused from the cache, and failed to measure."""
    return summary.computed, summary.reused, summary.failed


def test_loads_in_any_order_give_the_same_tables(write_listing, tmp_path):
    loads = {
        1: {"a": "red", "b": "blue"},
        3: {"a": "green", "c": "red"},
        5: {"a": "gone green", "b": "blue", "c": "red"},
        9: {"a": "gone", "b": "blue", "c": "red"},
    }
    results = []
    for number, order in enumerate([(1, 3, 5, 9), (9, 5, 3, 1), (5, 1, 9, 3, 5)]):
        for date in order:
            load(write_listing(**loads[date]), store := tmp_path / f"store{number}", date)
        results.append(tables(store))
    assert results[0] == results[1] == results[2]
    assert families(store) == {"a": "green", "b": "blue", "c": "red"}
    assert table(store, "listings").drop("feed").rows() == [
        ("a", day(1), None),
        ("b", day(1), day(3)),
        ("b", day(5), None),
        ("c", day(3), None),
    ]
    assert table(store, "items").select("first_seen", "last_seen").row(2) == (day(3), day(9))


@given(st.integers(0, 10**6))
def test_changes_replay_to_the_full_listings(seed):
    rng = random.Random(seed)
    loads, records, last, full = [], [], {}, {}
    for number in range(rng.randint(1, 12)):
        feed, date = rng.choice("xy"), day(rng.randint(1, 8))
        listed = {item: rng.choice("12") for item in "abc" if rng.random() < 0.7}
        before, last[feed] = last.get(feed, {}), listed
        records += [
            (feed, i, number, listed.get(i)) for i in "abc" if listed.get(i) != before.get(i)
        ]
        if number == 0 or rng.random() < 0.8:  # the others were undone
            loads.append(Run(number=number, run_id="", kind="", started=date, name=feed, date=date))
            full[feed, date] = listed
    schema = {"feed": pl.String, "item_id": pl.String, "run": pl.Int32, "recipe": pl.String}
    frame = pl.LazyFrame(records, schema, orient="row")
    periods = (
        validity_periods(frame, effective_loads(loads))
        .join(frame, on=["feed", "item_id", "run"])
        .collect()
    )
    for (feed, date), listed in full.items():
        valid = periods.filter(pl.col("feed") == feed, pl.lit(date).is_between("first", "last"))
        assert sorted(valid.select("item_id", "recipe").rows()) == sorted(listed.items())


def test_a_load_replaces_only_the_same_feed_and_date(write_listing, store):
    load(write_listing(a="red", b="blue"), store)
    load(write_listing(a="green"), store)
    load(write_listing(z="blue"), store, 2, feed="nl")
    assert families(store) == {"a": "green", "z": "blue"}
    assert table(store, "listings")["valid_to"].to_list() == [None, None]


def test_an_unchanged_photo_is_not_read_and_a_moved_one_not_decoded(
    write_listing, store, tmp_path, monkeypatch
):
    assert photo_counts(load(write_listing(a="red", b="blue"), store)) == (2, 0, 0)
    with monkeypatch.context() as patch:
        patch.setattr(measure, "read_photo", None)
        assert photo_counts(load(write_listing(a="red", b="blue"), store, 2)) == (0, 2, 0)
    (tmp_path / "red.png").rename(tmp_path / "moved.png")
    monkeypatch.setattr("dyelot.photos.palettes.extract.measure_photo", None)
    assert photo_counts(load(write_listing(a="moved", b="blue"), store, 3)) == (0, 2, 0)


def test_a_replaced_photo_is_noticed_even_with_its_old_size_and_time(tmp_path, store):
    photo = tmp_path / "photos/a.bmp"
    photo.parent.mkdir()
    for colour, family in ((RED, "red"), (BLUE, "blue")):
        photo.write_bytes(saved(shirt(colour), "BMP"))
        os.utime(photo, (1e9, 1e9))
        load(photo.parent, store)
        assert families(store) == {"a": family}


def test_a_new_recipe_recomputes_and_a_deleted_photo_keeps_its_result(
    write_listing, store, tmp_path
):
    load(write_listing(a="red", b="blue", c="green"), store)
    (tmp_path / "red.png").unlink()
    summary = load(
        write_listing(a="red", b="blue", c="green"), store, settings={"palette": {"method": "wsm"}}
    )
    assert photo_counts(summary) == (2, 0, 1)
    assert families(store) == {"a": "red", "b": "blue", "c": "green"}
    assert table(store, "images")["reason"].to_list() == ["missing", None, None]


def test_every_photo_gets_a_row(write_listing, store, tmp_path):
    (tmp_path / "html.png").write_text("<html>")
    for _ in range(2):
        assert load(write_listing(a="html red", b="blue", c=""), store).failed == 1
        assert table(store, "images").select("item_id", "image", "status", "reason").rows() == [
            ("a", "html.png", "failed", "not_an_image"),
            ("a", "red.png", "ok", None),
            ("b", "blue.png", "ok", None),
            ("c", None, "failed", "no_image"),
        ]
    assert families(store) == {"a": "red", "b": "blue", "c": None}


def test_too_many_failures_fail_the_run_and_delist_nothing(write_listing, store):
    load(write_listing(a="red", b="blue"), store)
    before = tables(store, ("items", "listings", "palettes"))
    with pytest.raises(DyelotError, match=r"(?s)2 of 3 photos failed.*2 missing, such as x.png"):
        load(write_listing(a="red", c="x", d="y"), store, 2)
    assert tables(store, before) == before
    assert table(store, "runs").select("status", "failed").row(-1) == ("failed", 2)
    assert table(store, "images")["reason"].to_list().count("missing") == 2


def test_a_placeholder_photo_gives_no_item_a_colour(write_listing, store, tmp_path):
    write_shirts(tmp_path, none=(150, 150, 150))
    load(write_listing(a="none red", **{f"i{n}": "none" for n in range(30)}), store)
    assert set(families(store).values()) == {"red", None}
    assert table(store, "images")["flags"].list.contains("placeholder").sum() == 31


def test_the_private_folder_stays_small(write_listing, store, tmp_path):
    for date in range(1, 25):
        write_shirts(tmp_path, new=(date, 70, 180))
        load(write_listing(a="red", b="new"), store, date)
    assert len(list(store.glob("_private/*/*"))) < 40
    assert photo_counts(load(write_listing(a="red", b="new"), store, 30)) == (0, 2, 0)


def test_sharding_does_not_change_the_tables(tmp_path, monkeypatch):
    write_shirts(tmp_path, r=RED, b=BLUE, g=(150, 150, 150))
    lines = [
        f"i{n},s{(n + date) % 400},{'rbg'[n % 7 % 3]}.png,t{n % 60}\n"
        for date in (1, 2)
        for n in range(50 * date, 350 + 50 * date)
    ]
    for store in ("whole", "sharded"):
        for date in (1, 2):
            listing = write(
                tmp_path / "list.csv",
                "id,sku,image,title\n" + "".join(lines[350 * (date - 1) : 350 * date]),
            )
            load(
                listing,
                tmp_path / store,
                date,
                corrections=write(tmp_path / "fix.csv", "item,colour\ni399,pink"),
            )
        monkeypatch.setattr("dyelot.store.shards.SHARD_SIZE", 100)
    assert tables(tmp_path / "whole") == tables(tmp_path / "sharded")
    assert ["placeholder"] in table(tmp_path / "sharded", "images")["flags"].to_list()


@pytest.mark.parametrize("accident", ["removed", "emptied", "written to", "a dangling link"])
def test_a_lost_subfolder_is_refused_and_a_retired_product_is_not(tmp_path, store, accident):
    photo = saved(shirt(RED))
    for product in range(20):
        folder = tmp_path / "photos" / ("nas" if product < 2 else "local") / f"p{product}"
        folder.mkdir(parents=True)
        for view in range(3):
            (folder / f"{view}.png").write_bytes(photo)
    load(photos := tmp_path / "photos", store)
    shutil.rmtree(photos / "local/p9")
    assert load(photos, store, 2, confirm=False).notes == []
    before = tables(store)
    shutil.rmtree(photos / "nas")
    if accident == "emptied":
        (photos / "nas").mkdir()
    elif accident == "written to":
        write_shirts(photos / "nas", new=RED)
    elif accident == "a dangling link":
        (photos / "nas").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match=r"subfolder 'nas' .* 6 of the 57 items.*--confirm"):
        load(photos, store, 3, confirm=False)
    assert tables(store) == before
    load(photos, store, 3, confirm=True)
    assert table(store, "listings")["valid_to"].count() == 9


def test_symlinks_to_an_unmounted_drive_count_as_one_loss(tmp_path, store):
    photos = tmp_path / "photos"
    for product in range(12):
        write_shirts(photos / f"p{product}", a=RED, b=RED, c=RED, d=RED)
    for product in range(3):
        (photos / f"n{product}").symlink_to(write_shirts(tmp_path / f"nas/{product}", a=RED, b=RED))
    load(photos, store)
    shutil.rmtree(photos / "p0")
    load(photos, store, 2, confirm=False)
    shutil.rmtree(tmp_path / "nas")
    with pytest.raises(InputError, match=r"links such as 'n0' .* 6 of the 50 items"):
        load(photos, store, 3, confirm=False)
