"""Tests of users' colour corrections, and of searching items by colour."""

import json
import shutil

import pytest

import dyelot
from dyelot import InputError, Settings
from dyelot.pipeline.jobs.repair import repair
from dyelot.pipeline.jobs.undo import undo
from dyelot.products.items.corrections import CORRECTION_VERSIONS
from dyelot.store.writer import open_writer
from tests.pictures import BLUE, GREEN, NAVY, RED, write_shirts
from tests.running import command, families, load, table, tables, write


def test_corrections_override_photos_and_outlast_their_file(tmp_path, store):
    photos = write_shirts(tmp_path / "photos", a=RED, b=RED, c=RED)
    fixes = write(tmp_path / "fixes.csv", "Item;Colour\na;Navy\nb;#228B22\nzz;blue\n")
    assert "'zz'" in load(photos, store, corrections=fixes).notes[-1]
    fixes.unlink()
    load(photos, store, 2)
    assert table(store, "items").select("family", "shade", "colour_source").rows() == [
        ("blue", "navy", "correction"),
        ("green", "emerald", "correction"),
        ("red", "scarlet", "photo"),
    ]
    assert table(store, "palettes").filter(item_id="b").select("hex", "share").rows() == [
        ("#228b22", 1)
    ]
    with pytest.raises(InputError, match=r"line 2, column 'colour': 'blurple!' is not a colour"):
        load(photos, store, 3, corrections=write(fixes, "item,colour\na,blurple!\n"))
    load(photos, store, 3, corrections=write(fixes, "item,colour\na,\nb,\n"))
    assert set(families(store).values()) == {"red"}


def test_corrections_add_up_and_the_summary_counts_what_changed(tmp_path, store):
    ids = ["007", "008", "Cap", "d"]
    listing = write(tmp_path / "l.csv", "id,colour\n" + "".join(f"{item},red\n" for item in ids))

    def correct(rows):
        fixes = write(tmp_path / "fixes.csv", "item,colour\n" + rows)
        return load(listing, store, corrections=fixes)

    correct("007,blue\n008,blue\nCap,blue\n")
    last = correct("7,green\nCAP,\nd,pink\n")
    assert last.facts["Corrections"] == "1 added, 1 changed, 1 cleared; 3 in force"
    assert families(store) == {"007": "green", "008": "blue", "Cap": "red", "d": "pink"}
    again = correct("7,green\nCAP,\nd,pink\n")
    assert again.facts["Corrections"] == "0 added, 0 changed, 0 cleared; 3 in force"
    for run in (again, last):
        undo(run.run_id, Settings(store=store))
    assert families(store) == {"007": "blue", "008": "blue", "Cap": "blue", "d": "red"}


def test_an_older_store_starts_from_the_corrections_that_were_in_force(tmp_path, store):
    listing = write(tmp_path / "l.csv", "id,colour\na,red\nb,red\nc,red\n")
    for item in "ab":
        load(listing, store, corrections=write(tmp_path / "f.csv", f"item,colour\n{item},blue\n"))
    with open_writer(store) as writer, writer.run("as an older release wrote it"):
        versions = CORRECTION_VERSIONS.scan(writer.changes).with_columns(adds_up=None)
        CORRECTION_VERSIONS.replace(writer.changes, versions)
    load(listing, store, corrections=write(tmp_path / "f.csv", "item,colour\nc,green\n"))
    assert families(store) == {"a": "red", "b": "blue", "c": "green"}


def test_search_by_hex_code_colour_name_or_photo(tmp_path, store):
    photos = write_shirts(tmp_path / "photos", red=RED, blue=BLUE, navy=NAVY, green=GREEN)
    load(photos, store)

    def search_ids(*colours):
        """Search the store by colour, and return the ids of the items found."""
        return dyelot.search(dyelot.Store(store), *colours)["item_id"].to_list()

    assert search_ids("#1e46b4")[:2] == ["blue", "navy"]
    assert (search_ids("Navy"), sorted(search_ids("blue")), search_ids("pink")) == (
        ["navy"],
        ["blue", "navy"],
        [],
    )
    assert search_ids(photos / "green.png")[0] == "green"
    out, _ = command("search", "c81e28", "--store", store, "--json", "--limit", 1)
    assert json.loads(out)["item_id"] == "red"
    assert (
        "cannot search for 'red.jpg'" in command("search", "red.jpg", "--store", store, status=2)[1]
    )


def test_the_latest_dated_corrections_apply_whatever_the_load_order(tmp_path, store):
    def correct(date, colour):
        """Load the catalogue on the given day, with item "a" corrected to `colour`."""
        fixes = write(tmp_path / "fixes.csv", f"item,colour\na,{colour}\n")
        return load(write_shirts(tmp_path / "photos", a=RED), store, date, corrections=fixes)

    first, again = correct(5, "blue"), correct(6, "blue")
    assert "A file with a later date overrules 1 correction" in correct(1, "green").notes[-1]
    undo(first.run_id, Settings(store=store))
    assert families(store) == {"a": "blue"}
    undo(again.run_id, Settings(store=store))
    assert families(store) == {"a": "green"}


def test_a_correction_to_a_family_invents_no_shade(tmp_path, store):
    photos = write_shirts(tmp_path / "photos", a=(150, 142, 104), b=RED, c=NAVY, d=(20, 22, 30))
    load(photos, store)
    before = table(store, "items")
    fixes = "item,colour\na,Greenish Khaki\nb,green\nc,Blue\nd,blue\n"
    load(photos, store, corrections=write(tmp_path / "fixes.csv", fixes))
    items = table(store, "items")
    assert items["family"].to_list() == ["green", "green", "blue", "blue"]
    assert items["shade"][0] in ("olive", "sage")
    assert items["shade"][1:].to_list() == ["green", "navy", "navy"]
    assert items["hex"].to_list() == [before["hex"][0], None, *before["hex"][2:]]
    assert set(items.select("colour_source", "confidence").rows()) == {("correction", 1)}
    assert table(store, "palettes").select("item_id", "family").rows() == [
        ("a", "green"),
        ("c", "blue"),
        ("d", "blue"),
    ]
    expected = tables(store)
    shutil.rmtree(store / "_private")
    repair(Settings(store=store))
    assert tables(store) == expected


def test_two_colours_under_two_skus_of_one_item_are_named(tmp_path, store):
    listing = write(tmp_path / "listing.csv", "item_id,sku,colour\na,S1,red\n")
    fixes = write(tmp_path / "fixes.csv", "item,colour\na,brown\nS1,white\n")
    summary = load(listing, store, corrections=fixes)
    assert any("takes the colour of 'S1'" in note for note in summary.notes)
    assert families(store) == {"a": "white"}
