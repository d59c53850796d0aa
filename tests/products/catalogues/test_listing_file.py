"""A listing is read under a reading too: SQL, statuses, bad lines, and names in place of codes."""

import pytest

from dyelot import InputError
from tests.running import command, families, load, sell, table, write
from tests.sources import listing_of


def ids(tmp_path, text, **flags):
    return listing_of(write(tmp_path / "l.csv", text), **flags).items["item_id"].to_list()


def test_colour_words_need_no_photo_column(tmp_path, store):
    load(write(tmp_path / "l.csv", "sku,colour\nN,Navy\nR,Burgundy\n"), store)
    assert families(store) == {"N": "blue", "R": "red"}


def test_a_column_of_photos_under_an_unknown_heading_is_not_passed_over(tmp_path):
    with pytest.raises(InputError, match="--map 'image=Shot'"):
        ids(tmp_path, "sku,colour,Shot\nN,Navy,n.jpg\n")


def test_a_name_serves_as_the_id_and_matches_sales(tmp_path, store):
    text = "Product name,Colour\nScarf,Navy\nTee,Red\nTee,Green\n"
    load(write(tmp_path / "l.csv", text), store)
    assert families(store) == {"Scarf": "blue", "Tee/Red": "red", "Tee/Green": "green"}
    summary = sell(write(tmp_path / "s.csv", "date,Product name,qty\n2024-03-14,Scarf,2\n"), store)
    assert summary.facts["Matched"] == "100.0% of units"
    assert table(store, "sales")["sku"].to_list() == ["Scarf"]


def test_drafts_are_left_out_and_other_statuses_stay(tmp_path):
    text = "sku,colour,Status,Test\nA,Red,Continuity,no\nB,Red,Draft,no\nC,Red,Active,yes\n"
    assert ids(tmp_path, text) == ["A"]
    assert ids(tmp_path, text, meanings={"draft": "listed", "continuity": "none"}) == ["B"]
    assert ids(tmp_path, text, ignore=["Status", "Test"]) == ["A", "B", "C"]


def test_bad_lines_may_be_left_out(tmp_path):
    text = (
        "sku,colour,launched\nA,Red,2031-01-01\n,Red,2024-01-01\nC,Red,soon\nD,Red,2024-01-01,x\n"
    )
    with pytest.raises(InputError, match=r"line 3.*--map item_id=COLUMN.*--skip-bad 3"):
        ids(tmp_path, text)
    assert ids(tmp_path, text, skip_bad=3) == ["A"]


def test_a_condition_on_a_products_first_row_holds_for_its_variants(tmp_path):
    text = (
        "Handle,Title,Vendor,Option1 Name,Option1 Value,Variant SKU,Image Src\n"
        "tee,Tee,Own,Color,Red,R,\ntee,,,,Blue,B,\ncap,Cap,Other,Color,Red,C,\ncap,,,,Blue,D,\n"
    )
    assert ids(tmp_path, text, where="Vendor = 'Own'") == ["tee/Blue", "tee/Red"]
    assert ids(tmp_path, text, where="Vendor <> 'Own'") == ["cap/Blue", "cap/Red"]


def test_a_dry_run_opens_the_card(tmp_path):
    listing = write(tmp_path / "l.csv", "sku,colour\nN,Navy\n")
    card = write(tmp_path / "card.csv", "name,hex\nInk,#1c2b66\n")
    assert "1 colour" in command("catalogue", listing, "--card", card, "--dry-run", cwd=tmp_path)[1]
    write(card, "name,hex\nInk,nonsense\n")
    command("catalogue", listing, "--card", card, "--dry-run", cwd=tmp_path, status=2)


def test_a_total_row_is_no_item_but_a_product_called_total_is(tmp_path):
    text = "id,colour,price\na,red,2\nTotal,blue,3\nGrand total,,5\n"
    assert ids(tmp_path, text) == ["Total", "a"]


def test_an_id_matches_however_its_accents_are_encoded(tmp_path, store):
    fixes = write(tmp_path / "fixes.csv", "item,colour\nCafe\u0301,navy\n")
    load(write(tmp_path / "l.csv", "id,colour\nCaf\u00e9,red\n"), store, corrections=fixes)
    assert families(store) == {"Caf\u00e9": "blue"}
