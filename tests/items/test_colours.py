"""Calibration, corrections and search."""

import json

import numpy as np
import pytest

import dyelot
from dyelot import InputError, Settings
from dyelot.jobs.undo import undo
from tests.pictures import BLUE, GREEN, NAVY, RED, shirt, write_shirts
from tests.running import calibrate, command, families, load, table, tables, write

TEAL = (10, 128, 140)  # between green and blue, where retailers differ


def labelled_shop(folder, word):
    rng, lines = np.random.default_rng(0), ["id,image,colour"]
    folder.mkdir()
    for n in range(120):
        colour, label = [(TEAL, word), (RED, "Dark Red"), (NAVY, "Navy")][n % 3]
        shirt(tuple((colour + rng.integers(-3, 4, 3)).tolist())).save(folder / f"{n}.png")
        lines.append(f"{n},{n}.png,{'' if n > 100 else 'Yellow' if n == 1 else label}")
    return write(folder / "listing.csv", "\n".join(lines))


def test_calibration_learns_a_shops_naming_and_can_be_taken_back(tmp_path, store):
    shipped = dyelot.extract_palette(shirt(TEAL)).family
    own = "green" if shipped == "blue" else "blue"
    listing, settings = labelled_shop(tmp_path / "shop", "Lagoon"), Settings(store=store)
    load(listing, store)
    before = tables(store)
    assert "no clear gain" in calibrate(store).facts["Model"]
    assert tables(store) == before
    summary = calibrate(store, words={"lagoon": own})
    assert families(store)["117"] == own  # it has no label
    assert table(store, "disagreements")["item_id"].to_list() == ["1"]
    assert load(listing, store, 2).computed == 0
    assert families(store)["117"] == own
    undo(summary.run_id, settings)
    assert families(store)["117"] == shipped


def test_calibration_needs_labels(tmp_path, store):
    load(write_shirts(tmp_path / "photos", a=RED), store)
    assert "needs 30 items" in command("calibrate", "--store", store, status=2)[1]


def test_corrections_override_and_survive(tmp_path, store):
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
    load(photos, store, 3, corrections=write(fixes, "item,colour\n"))
    assert set(families(store).values()) == {"red"}


def test_search(tmp_path, store):
    photos = write_shirts(tmp_path / "photos", red=RED, blue=BLUE, navy=NAVY, green=GREEN)
    load(photos, store)

    def found(*colours):
        return dyelot.search(dyelot.Store(store), *colours)["item_id"].to_list()

    assert found("#1e46b4")[:2] == ["blue", "navy"]
    assert (found("Navy"), sorted(found("blue")), found("pink")) == (["navy"], ["blue", "navy"], [])
    assert found(photos / "green.png")[0] == "green"
    out, _ = command("search", "c81e28", "--store", store, "--json", "--limit", 1)
    assert json.loads(out)["item_id"] == "red"
    assert "neither" in command("search", "red.jpg", "--store", store, status=2)[1]


def test_disagreements_follow_later_loads_corrections_and_a_reset(tmp_path, store):
    def doubted():
        return table(store, "disagreements").select("item_id", "family").rows()

    listing = labelled_shop(tmp_path / "shop", "Lagoon")
    load(listing, store)
    calibrate(store)
    assert doubted() == [("1", "red")]
    write(listing, listing.read_text().replace("104.png,", "104.png,White"))
    load(listing, store, 2)
    assert sorted(doubted()) == [("1", "red"), ("104", "blue")]
    assert table(store, "disagreements")["label_probability"].max() < 0.01
    load(listing, store, 3, corrections=write(tmp_path / "fix.csv", "item,colour\n1,red\n"))
    assert doubted() == [("104", "blue")]
    reset = calibrate(store, reset=True)
    assert doubted() == []
    undo(reset.run_id, Settings(store=store))
    assert doubted() == [("104", "blue")]


def test_a_new_model_renames_without_a_photo_and_refits_the_calibration(
    tmp_path, store, monkeypatch
):
    listing = labelled_shop(tmp_path / "shop", "Lagoon")
    load(listing, store)
    calibrate(store, words={"lagoon": "green"})
    before = families(store)
    for module in ("items.photos", "items.namer"):
        monkeypatch.setattr(f"dyelot.{module}.naming_version", lambda: "later")
    monkeypatch.setattr(
        "dyelot.naming.colours.shades_and_names", lambda lab, _: (["new"] * len(lab),) * 2
    )
    summary = load(listing, store, 2)
    assert (summary.computed, families(store)) == (0, before)
    assert "fitted again to 101 labels" in summary.notes[-1]
    assert set(table(store, "items")["shade"]) == {"new"}
    assert load(listing, store, 3).notes == []


def test_the_corrections_of_the_latest_date_count_in_any_order(tmp_path, store):
    def correct(date, colour):
        fixes = write(tmp_path / "fixes.csv", f"item,colour\na,{colour}\n")
        return load(write_shirts(tmp_path / "photos", a=RED), store, date, corrections=fixes)

    first, again = correct(5, "blue"), correct(6, "blue")
    assert "those of 2024-01-06 are later" in correct(1, "green").notes[-1]
    undo(first.run_id, Settings(store=store))
    assert families(store) == {"a": "blue"}
    undo(again.run_id, Settings(store=store))
    assert families(store) == {"a": "green"}
