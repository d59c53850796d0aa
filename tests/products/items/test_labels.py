"""Tests of deciding an item's colour family from its photo together with its label or title."""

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

TEAL = (10, 128, 140)  # between green and blue, so retailers label it either way
COAL = (54, 54, 56)  # between black and grey


def other_family(colour, *candidates):
    """Return whichever of two families the photo of a shirt in `colour` is not classified as."""
    (other,) = set(candidates) - {dyelot.extract_palette(shirt(colour)).family}
    return other


def write_listing(folder, rows):
    """Write a listing and its photos, and return the listing's path.

    Each row is (photo, label) or (photo, label, title). The photo is an RGB colour to draw a shirt
    in, an image, or None. An item's id is its row number.
    """
    lines = ["id,image,colour,title"]
    folder.mkdir(exist_ok=True)
    for n, (photo, label, *title) in enumerate(rows):
        if photo is not None:
            (shirt(photo) if isinstance(photo, tuple) else photo).save(folder / f"{n}.png")
        lines.append(f"{n},{'' if photo is None else f'{n}.png'},{label},{''.join(title)}")
    return write(folder / "listing.csv", "\n".join(lines))


def labelled_shop(folder, word):
    """Write a listing of 120 teal, red and navy shirts, with the teal ones labelled `word`.

    Item 1 has a wrong label, and the items after 100 have no label.
    """
    rng, rows = np.random.default_rng(0), []
    for n in range(120):
        colour, label = [(TEAL, word), (RED, "Dark Red"), (NAVY, "Navy")][n % 3]
        dye = tuple((colour + rng.integers(-3, 4, 3)).tolist())
        rows.append((dye, "" if n > 100 else "Yellow" if n == 1 else label))
    return write_listing(folder, rows)


def load_items(tmp_path, store, rows, *columns):
    """Load `rows` as a listing, and return `columns` of the published items in the same order."""
    load(write_listing(tmp_path / "shop", rows), store)
    return table(store, "items").sort(pl.col("item_id").cast(int)).select(columns).rows()


def test_a_label_decides_the_family_of_an_ambiguous_photo(tmp_path, store):
    label_family, from_photo = (
        other_family(TEAL, "green", "blue"),
        dyelot.extract_palette(shirt(TEAL)),
    )
    rows = [(TEAL, label_family), (TEAL, from_photo.family), (TEAL, "")]
    columns = ("family", "photo_family", "colour_source", "hex", "confidence")
    by_label, agreed, alone = load_items(tmp_path, store, rows, *columns)
    assert by_label[:4] == (label_family, from_photo.family, "label", from_photo.hex)
    assert (
        agreed[:4] == alone[:4] == (from_photo.family, from_photo.family, "photo", from_photo.hex)
    )
    assert agreed[4] > alone[4] == from_photo.confidence
    item = table(store, "items").filter(item_id="0").select("family", "shade", "hex")
    assert table(store, "palettes").filter(item_id="0").select(item.columns).equals(item)
    assert table(store, "disagreements").is_empty()


def test_a_label_chooses_the_main_colour_of_a_two_colour_item(tmp_path, store):
    picture = shirt(NAVY)
    ImageDraw.Draw(picture).rectangle((55, 135, 145, 200), RED)
    rows = [(picture, "Red"), (picture, "navy/red"), (picture, "Rot / Blau")]
    items = load_items(tmp_path, store, rows, "family", "hex")
    assert items[:2] == [("red", "#c81e28"), ("blue", "#182250")]
    palettes = table(store, "palettes").group_by("item_id").agg("family")
    assert palettes["family"].to_list() == [["blue", "red"]] * 3


def test_a_contradicted_label_is_overruled_and_listed_as_a_disagreement(tmp_path, store):
    def disagreements():
        """Return the id, label family and chosen family of each item whose label was overruled."""
        return table(store, "disagreements").select("item_id", "label_family", "family").rows()

    listing = write_listing(
        tmp_path / "shop", [(RED, "Green"), (NAVY, "Navy"), (GREEN, "white/pink")]
    )
    summary = load(listing, store)
    assert families(store) == {"0": "red", "1": "blue", "2": "green"}
    assert sorted(disagreements()) == [("0", "green", "red"), ("2", "white", "green")]
    assert table(store, "disagreements")["label_probability"].max() < 0.033
    assert "Item 0 is labelled 'Green', but its photo looks red (#c81e28)" in summary.notes
    write(listing, listing.read_text().replace("Green", "Red").replace("Navy", "Yellow"))
    assert load(listing, store, 2).computed == 0
    assert sorted(disagreements())[0] == ("1", "yellow", "blue")
    load(listing, store, 3, corrections=write(tmp_path / "fix.csv", "item,colour\n1,red\n2,pink"))
    assert disagreements() == []
    corrected = table(store, "items").filter(item_id="1")
    assert corrected.select("family", "photo_family", "confidence").row(0) == ("red", "blue", 1)


def test_a_label_without_a_photo_gives_a_family_and_no_hex(tmp_path, store):
    rows = [(None, "Bleu marine"), (None, "Red"), (None, "Multi"), (None, "", "Red hat"), (RED, "")]
    items = load_items(
        tmp_path, store, rows, "family", "shade", "hex", "photo_family", "colour_source"
    )
    assert items[:2] == [("blue", "navy", None, None, "label"), ("red", "red", None, None, "label")]
    assert items[2] == items[3] == (None,) * 5
    assert table(store, "palettes")["item_id"].to_list() == ["4"]
    sell(write(tmp_path / "s.csv", "date,sku\n2024-01-02,0\n2024-01-02,1\n"), store, 3)
    trends(store)
    sold = table(store, "trends").filter(pl.col("units") > 0)
    assert set(sold["family"]) == {"blue", "red"}


def test_an_unknown_label_takes_the_family_that_its_photos_agree_on(tmp_path, store):
    from_photo = dyelot.extract_palette(shirt(TEAL)).family
    label_family = other_family(TEAL, "green", "blue")
    clearer_colour = {"green": (10, 128, 100), "blue": (10, 115, 170)}[label_family]
    rows = [
        (TEAL, "Vela 104"),
        (None, "VELA 104"),
        (TEAL, "Print"),
        *[(clearer_colour, "Vela 104")] * 5,
    ]
    rows += [(colour, "Print") for colour in (RED, NAVY, GREEN, (240, 210, 40), (20, 20, 20))]
    items = load_items(tmp_path, store, rows, "family", "colour_source")
    assert items[:3] == [(label_family, "label"), (label_family, "label"), (from_photo, "photo")]
    assert table(store, "disagreements").is_empty()


def test_a_title_is_weaker_evidence_than_a_label(tmp_path, store):
    label_family, from_photo = (
        other_family(COAL, "black", "grey"),
        dyelot.extract_palette(shirt(COAL)).family,
    )
    rows = [
        *((COAL, "", f"Wool coat in {label_family}"), (COAL, from_photo, f"A {label_family} coat")),
        *(
            (NAVY, "", "Red Rock tour shirt"),
            (COAL, "", f"{label_family} Label"),
            (RED, "", f"{label_family} Label"),
        ),
    ]
    assert load_items(tmp_path, store, rows, "family", "colour_source") == [
        *((label_family, "title"), (from_photo, "photo")),
        *(("blue", "photo"), (from_photo, "photo"), ("red", "photo")),
    ]
    assert table(store, "disagreements").is_empty()


def test_shades_of_black_and_white_come_only_from_labels(tmp_path, store):
    white, black = shirt((244, 242, 236), (90, 110, 130)), (20, 20, 20)
    rows = [(white, "Off White"), (white, "White"), (black, "Washed Black"), (black, "")]
    shades = ["ivory", "white", "washed black", "black"]
    assert load_items(tmp_path, store, rows, "shade") == [(shade,) for shade in shades]
    assert table(store, "palettes")["shade"].to_list() == shades


def test_labels_improve_unlabelled_items_without_a_calibrate_run(tmp_path, store):
    label_family = other_family(TEAL, "green", "blue")
    load(labelled_shop(tmp_path / "shop", label_family), store)
    item = table(store, "items").filter(item_id="117").row(0, named=True)
    assert (item["label"], item["family"], item["colour_source"]) == (
        None,
        label_family,
        "calibration",
    )
    assert item["photo_family"] == dyelot.extract_palette(tmp_path / "shop/117.png").family
    before = tables(store)
    assert "other items' colour labels (+" in calibrate(store).facts["Family right"]
    assert tables(store) == before


def test_custom_colour_words_apply_to_later_loads_until_undone_or_reset(tmp_path, store):
    label_family, from_photo = (
        other_family(TEAL, "green", "blue"),
        dyelot.extract_palette(shirt(TEAL)).family,
    )
    listing = write_listing(tmp_path / "shop", [(TEAL, "Lagoon")])
    load(listing, store)
    summary = calibrate(store, words={"lagoon": label_family})
    load(listing, store, 2)
    assert families(store) == {"0": label_family}
    undo(summary.run_id, Settings(store=store))
    assert families(store) == {"0": from_photo}
    load(listing, store, 3, {"calibrate": {"words": {"Lagoon": label_family}}})
    assert families(store) == {"0": label_family}
    calibrate(store, reset=True)
    assert families(store) == {"0": from_photo}


@pytest.mark.parametrize("label", ["", "Red"])
def test_calibrate_succeeds_with_too_few_labels_to_fit_a_model(tmp_path, store, label):
    load(write_listing(tmp_path / "shop", [(RED, label)]), store)
    assert "not fitted" in command("calibrate", "--store", store)[1]


def test_the_summary_and_status_say_how_much_is_doubtful(tmp_path, store):
    summary = load(write_listing(tmp_path / "shop", [(RED, "Red"), (None, "Khaki")]), store)
    assert summary.facts["Doubtful"].startswith("1 of 2 items (50%)")
    status = json.loads(command("status", "--store", store, "--json")[0])
    assert status["certainty"] == {"judged": 2, "doubtful": 1, "expected_wrong": 0}
    assert "1 of 2 items" in command("status", "--store", store)[0]


def test_a_new_naming_version_renames_colours_without_measuring_photos_again(
    tmp_path, store, monkeypatch
):
    listing = labelled_shop(tmp_path / "shop", "Lagoon")
    load(listing, store)
    before = table(store, "items").drop("shade", "last_seen")
    for module in ("items.photos", "catalogues.unchanged"):
        monkeypatch.setattr(f"dyelot.products.{module}.naming_version", lambda: "later")
    monkeypatch.setattr(
        "dyelot.colour.naming.palette_names.shades_and_names",
        lambda lab, *_, **__: (["new"] * len(lab),) * 2,
    )
    assert load(listing, store, 2).computed == 0
    assert table(store, "items").drop("shade", "last_seen").equals(before)
    assert set(table(store, "items")["shade"]) == {"new"}


def mixed_colours(count):
    """Return `count` RGB colours that cycle through eight dyes, each with a little noise."""
    dyes = [RED, NAVY, GREEN, COAL, TEAL, (240, 210, 40), (20, 20, 20), (232, 160, 185)]
    noise = np.random.default_rng(0).integers(-3, 4, (count, 3))
    return [tuple((dyes[n % len(dyes)] + noise[n]).tolist()) for n in range(count)]


@pytest.mark.parametrize("labelled", [32, 64])
def test_a_column_of_wrong_labels_is_ignored_and_reported(tmp_path, store, labelled):
    rows = [(dye, "Grey" if n < labelled else "") for n, dye in enumerate(mixed_colours(64))]
    summary = load(write_listing(tmp_path / "shop", rows), store)
    items = table(store, "items")
    assert (items["family"] == items["photo_family"]).mean() > 0.97
    assert table(store, "disagreements").height >= labelled * 3 / 4
    assert "such as 'grey'" in summary.notes[0]


def test_a_colour_word_in_a_brand_name_does_not_set_the_family(tmp_path, store):
    brand = other_family(COAL, "black", "grey")
    rows = [(dye, "", f"{brand} Diamond no. {n}") for n, dye in enumerate(mixed_colours(16))]
    assert set(load_items(tmp_path, store, rows, "colour_source")) == {("photo",)}
