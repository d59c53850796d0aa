"""An item's family from its photo and its words together."""

import json

import numpy as np
import polars as pl
import pytest
from PIL import ImageDraw

import dyelot
from dyelot import Settings
from dyelot.pipeline.jobs.undo import undo
from tests.pictures import GREEN, NAVY, RED, shirt
from tests.running import calibrate, command, families, load, sell, table, tables, trends, write

TEAL = (10, 128, 140)  # between green and blue, where retailers differ
COAL = (54, 54, 56)  # and between black and grey
PLAIN = dyelot.extract_palette


def other_name(colour, *names):
    (other,) = set(names) - {PLAIN(shirt(colour)).family}
    return other


def listing_of(folder, rows):
    """Each row is a colour or a picture or None, a label and perhaps a title."""
    lines = ["id,image,colour,title"]
    folder.mkdir(exist_ok=True)
    for n, (photo, label, *title) in enumerate(rows):
        if photo is not None:
            (shirt(photo) if isinstance(photo, tuple) else photo).save(folder / f"{n}.png")
        lines.append(f"{n},{'' if photo is None else f'{n}.png'},{label},{''.join(title)}")
    return write(folder / "listing.csv", "\n".join(lines))


def labelled_shop(folder, word):
    rng, rows = np.random.default_rng(0), []
    for n in range(120):
        colour, label = [(TEAL, word), (RED, "Dark Red"), (NAVY, "Navy")][n % 3]
        dye = tuple((colour + rng.integers(-3, 4, 3)).tolist())
        rows.append((dye, "" if n > 100 else "Yellow" if n == 1 else label))
    return listing_of(folder, rows)


def items_of(tmp_path, store, rows, *columns):
    load(listing_of(tmp_path / "shop", rows), store)
    return table(store, "items").sort(pl.col("item_id").cast(int)).select(columns).rows()


def test_a_label_settles_what_the_photo_leaves_open(tmp_path, store):
    own, seen = other_name(TEAL, "green", "blue"), PLAIN(shirt(TEAL))
    rows = [(TEAL, own), (TEAL, seen.family), (TEAL, "")]
    columns = ("family", "photo_family", "colour_source", "hex", "confidence")
    by_label, agreed, alone = items_of(tmp_path, store, rows, *columns)
    assert by_label[:4] == (own, seen.family, "label", seen.hex)
    assert agreed[:4] == alone[:4] == (seen.family, seen.family, "photo", seen.hex)
    assert agreed[4] > alone[4] == seen.confidence
    item = table(store, "items").filter(item_id="0").select("family", "shade", "hex")
    assert table(store, "palettes").filter(item_id="0").select(item.columns).equals(item)
    assert table(store, "disagreements").is_empty()


def test_a_label_names_the_colour_that_it_fits(tmp_path, store):
    picture = shirt(NAVY)
    ImageDraw.Draw(picture).rectangle((55, 135, 145, 200), RED)
    rows = [(picture, "Red"), (picture, "navy/red"), (picture, "Rot / Blau")]
    found = items_of(tmp_path, store, rows, "family", "hex")
    assert found[:2] == [("red", "#c81e28"), ("blue", "#182250")]
    palettes = table(store, "palettes").group_by("item_id").agg("family")
    assert palettes["family"].to_list() == [["blue", "red"]] * 3


def test_a_label_that_the_photo_contradicts_loses_and_every_run_lists_it(tmp_path, store):
    def doubted():
        return table(store, "disagreements").select("item_id", "label_family", "family").rows()

    listing = listing_of(tmp_path / "shop", [(RED, "Green"), (NAVY, "Navy"), (GREEN, "white/pink")])
    summary = load(listing, store)
    assert families(store) == {"0": "red", "1": "blue", "2": "green"}
    assert sorted(doubted()) == [("0", "green", "red"), ("2", "white", "green")]
    assert table(store, "disagreements")["label_probability"].max() < 0.033
    assert "0 is labelled 'Green', but looks red (#c81e28)" in summary.notes
    write(listing, listing.read_text().replace("Green", "Red").replace("Navy", "Yellow"))
    assert load(listing, store, 2).computed == 0
    assert sorted(doubted())[0] == ("1", "yellow", "blue")
    load(listing, store, 3, corrections=write(tmp_path / "fix.csv", "item,colour\n1,red\n2,pink"))
    assert doubted() == []
    corrected = table(store, "items").filter(item_id="1")
    assert corrected.select("family", "photo_family", "confidence").row(0) == ("red", "blue", 1)


def test_a_label_without_a_photo_gives_a_family_and_no_hex(tmp_path, store):
    rows = [(None, "Bleu marine"), (None, "Red"), (None, "Multi"), (None, "", "Red hat"), (RED, "")]
    found = items_of(
        tmp_path, store, rows, "family", "shade", "hex", "photo_family", "colour_source"
    )
    assert found[:2] == [("blue", "navy", None, None, "label"), ("red", "red", None, None, "label")]
    assert found[2] == found[3] == (None,) * 5
    assert table(store, "palettes")["item_id"].to_list() == ["4"]
    sell(write(tmp_path / "s.csv", "date,sku\n2024-01-02,0\n2024-01-02,1\n"), store, 3)
    trends(store)
    sold = table(store, "trends").filter(pl.col("units") > 0)
    assert set(sold["family"]) == {"blue", "red"}


def test_an_invented_name_means_what_its_photos_agree_on(tmp_path, store):
    seen = PLAIN(shirt(TEAL)).family
    own = other_name(TEAL, "green", "blue")
    leaning = {"green": (10, 128, 100), "blue": (10, 115, 170)}[own]
    rows = [(TEAL, "Vela 104"), (None, "VELA 104"), (TEAL, "Print"), *[(leaning, "Vela 104")] * 5]
    rows += [(colour, "Print") for colour in (RED, NAVY, GREEN, (240, 210, 40), (20, 20, 20))]
    found = items_of(tmp_path, store, rows, "family", "colour_source")
    assert found[:3] == [(own, "label"), (own, "label"), (seen, "photo")]
    assert table(store, "disagreements").is_empty()


def test_a_title_is_weaker_evidence(tmp_path, store):
    own, seen = other_name(COAL, "black", "grey"), PLAIN(shirt(COAL)).family
    rows = [
        *((COAL, "", f"Wool coat in {own}"), (COAL, seen, f"A {own} coat")),
        *((NAVY, "", "Red Rock tour shirt"), (COAL, "", f"{own} Label"), (RED, "", f"{own} Label")),
    ]
    assert items_of(tmp_path, store, rows, "family", "colour_source") == [
        *((own, "title"), (seen, "photo")),
        *(("blue", "photo"), (seen, "photo"), ("red", "photo")),
    ]
    assert table(store, "disagreements").is_empty()


def test_only_a_label_tells_shades_of_black_and_white(tmp_path, store):
    white, black = shirt((244, 242, 236), (90, 110, 130)), (20, 20, 20)
    rows = [(white, "Off White"), (white, "White"), (black, "Washed Black"), (black, "")]
    shades = ["ivory", "white", "washed black", "black"]
    assert items_of(tmp_path, store, rows, "shade") == [(shade,) for shade in shades]
    assert table(store, "palettes")["shade"].to_list() == shades


def test_unlabelled_items_gain_from_the_others_with_no_calibration(tmp_path, store):
    own = other_name(TEAL, "green", "blue")
    load(labelled_shop(tmp_path / "shop", own), store)
    item = table(store, "items").filter(item_id="117").row(0, named=True)
    assert (item["label"], item["family"], item["colour_source"]) == (None, own, "calibration")
    assert item["photo_family"] == PLAIN(tmp_path / "shop/117.png").family
    before = tables(store)
    assert "with the other items' labels (+" in calibrate(store).facts["Family right"]
    assert tables(store) == before


def test_own_words_hold_for_later_loads_until_they_are_taken_back(tmp_path, store):
    own, seen = other_name(TEAL, "green", "blue"), PLAIN(shirt(TEAL)).family
    listing = listing_of(tmp_path / "shop", [(TEAL, "Lagoon")])
    load(listing, store)
    summary = calibrate(store, words={"lagoon": own})
    load(listing, store, 2)
    assert families(store) == {"0": own}
    undo(summary.run_id, Settings(store=store))
    assert families(store) == {"0": seen}
    load(listing, store, 3, {"calibrate": {"words": {"Lagoon": own}}})
    assert families(store) == {"0": own}
    calibrate(store, reset=True)
    assert families(store) == {"0": seen}


@pytest.mark.parametrize("label", ["", "Red"])
def test_calibrate_succeeds_with_nothing_to_add(tmp_path, store, label):
    load(listing_of(tmp_path / "shop", [(RED, label)]), store)
    assert "nothing to add" in command("calibrate", "--store", store)[1]


def test_the_summary_and_status_say_how_much_is_doubtful(tmp_path, store):
    summary = load(listing_of(tmp_path / "shop", [(RED, "Red"), (None, "Khaki")]), store)
    assert summary.facts["Doubtful"].startswith("1 of 2 families (50%)")
    status = json.loads(command("status", "--store", store, "--json")[0])
    assert status["certainty"] == {"judged": 2, "doubtful": 1, "expected_wrong": 0}
    assert "1 of 2 families" in command("status", "--store", store)[0]


def test_new_names_need_no_photo(tmp_path, store, monkeypatch):
    listing = labelled_shop(tmp_path / "shop", "Lagoon")
    load(listing, store)
    before = table(store, "items").drop("shade", "last_seen")
    monkeypatch.setattr("dyelot.products.items.photos.naming_version", lambda: "later")
    monkeypatch.setattr(
        "dyelot.colour.naming.colours.shades_and_names",
        lambda lab, *_, **__: (["new"] * len(lab),) * 2,
    )
    assert load(listing, store, 2).computed == 0
    assert table(store, "items").drop("shade", "last_seen").equals(before)
    assert set(table(store, "items")["shade"]) == {"new"}


def mixed_shop(count):
    dyes = [RED, NAVY, GREEN, COAL, TEAL, (240, 210, 40), (20, 20, 20), (232, 160, 185)]
    noise = np.random.default_rng(0).integers(-3, 4, (count, 3))
    return [tuple((dyes[n % len(dyes)] + noise[n]).tolist()) for n in range(count)]


@pytest.mark.parametrize("labelled", [32, 64])
def test_a_column_of_wrong_labels_teaches_nothing_and_is_reported(tmp_path, store, labelled):
    rows = [(dye, "Grey" if n < labelled else "") for n, dye in enumerate(mixed_shop(64))]
    summary = load(listing_of(tmp_path / "shop", rows), store)
    items = table(store, "items")
    assert (items["family"] == items["photo_family"]).mean() > 0.97
    assert table(store, "disagreements").height >= labelled * 3 / 4
    assert "such as 'grey'" in summary.notes[0]


def test_a_brand_in_every_title_is_no_colour(tmp_path, store):
    brand = other_name(COAL, "black", "grey")
    rows = [(dye, "", f"{brand} Diamond no. {n}") for n, dye in enumerate(mixed_shop(16))]
    assert set(items_of(tmp_path, store, rows, "colour_source")) == {("photo",)}
