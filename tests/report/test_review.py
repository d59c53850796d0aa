"""Correct colours in the report in a real browser, and load the corrections that it saves."""

import os
import shutil

import polars as pl
from playwright.sync_api import expect

from dyelot.report import page as report_page
from tests.browsing import download, shown
from tests.pictures import RED, write_shirts
from tests.running import command, families, load, sell, table, trends, write


def saved_corrections(page, folder):
    saved = download(page, page.get_by_role("button", name="Save corrections"))
    return shutil.copy(saved.path(), folder / "corrections.csv")


def test_a_review_saves_corrections_that_dyelot_reads(mislabelled_listing, tmp_path, store, visit):
    earlier = write(tmp_path / "fixes.csv", "item,colour\nok,olive\n")
    load(mislabelled_listing, store, corrections=earlier)
    sales = "date,sku,quantity\n2024-01-01,0017,1\n2024-01-02,=a,5\n2024-01-02,POST,2\n"
    sell(write(tmp_path / "sales.csv", sales), store)
    trends(store)
    page = visit(store)
    cards = page.locator(".doubt")
    assert cards.locator(".id").all_inner_texts()[:2] == ["=a", "0017"]
    assert [row["image"] for row in shown(page, "failed-photos")] == ["x.png"]
    assert shown(page, "unmatched-skus") == [{"sku": "POST", "units": "2"}]
    cards.first.get_by_role("radio").first.press("u")
    page.keyboard.press("y")
    page.reload()
    cards.nth(1).get_by_label("pink").click()
    load(mislabelled_listing, store, corrections=saved_corrections(page, tmp_path))
    assert families(store) == {"0017": "pink", "=a": "purple", "ok": "green", "gone": "red"}
    assert table(store, "items").filter(item_id="ok")["shade"].item() == "olive"


def test_saved_corrections_keep_apart_two_feeds_items_with_one_sku(tmp_path, store, visit):
    for feed, word in (("a", "red"), ("b", "navy")):
        listing = f"item_id,sku,image\n{feed}1,S1,\n{feed}2,{feed},\n"
        fixes = write(tmp_path / "fixes.csv", f"item,colour\nS1,{word}\n")
        load(write(tmp_path / f"{feed}.csv", listing), store, feed=feed, corrections=fixes)
    command("report", "--store", store)
    page = visit(store)
    cards = page.locator(".doubt")
    for card, family in ((0, "green"), (1, "pink"), (1, "pink")):  # a second click deselects
        cards.nth(card).get_by_label(family).click()
    load(tmp_path / "a.csv", store, feed="a", corrections=saved_corrections(page, tmp_path))
    assert families(store) == {"a1": "red", "a2": "green", "b1": "blue", "b2": None}


def test_picks_from_two_tabs_are_all_kept(mislabelled_listing, tmp_path, store, visit):
    load(mislabelled_listing, store)
    command("report", "--store", store)
    first = visit(store)
    second = visit(store, beside=first)
    first.locator(".doubt", has_text="0017").get_by_label("pink").click()
    expect(second.locator(".picked")).to_have_text("1 picked")
    second.locator(".doubt", has_text="=a").get_by_label("grey").click()
    expect(first.locator(".picked")).to_have_text("2 picked")
    saved = pl.read_csv(saved_corrections(first, tmp_path), infer_schema=False)
    assert saved.rows() == [("0017", "pink"), ("'=a", "grey")]


def test_any_card_is_found_marked_corrected_and_cleared(tmp_path, store, visit):
    write_shirts(tmp_path, r=RED)
    rows = "a,r.png,Linen shirt,red\nb,r.png,Wool shirt,blue\n"
    listing = write(tmp_path / "listing.csv", "id,image,title,colour\n" + rows)

    def pick(query, choice):
        """Return the mark that the found card had, and load the choice as its correction."""
        command("report", "--store", store)
        page = visit(store)
        page.get_by_role("searchbox").fill(query)
        card = page.locator("#found .product")
        mark = card.locator(".mark").text_content()
        card.get_by_role("button").click()
        page.get_by_role("dialog").get_by_label(choice).click()
        page.get_by_role("button", name="Close").click()
        expect(card.locator(".mark")).to_contain_text("picked")
        load(listing, store, corrections=saved_corrections(page, tmp_path))
        return mark

    load(listing, store)
    assert pick("shirt LINEN", "pink") == ""
    assert pick("b", "green") == "doubtful"
    assert families(store) == {"a": "pink", "b": "green"}
    assert pick("linen", "Clear the correction") == "corrected"
    assert families(store) == {"a": "red", "b": "green"}


def test_items_to_review_get_photos_before_best_sellers(tmp_path, store, visit, monkeypatch):
    write_shirts(tmp_path, **{f"p{n}": (200 - n, 20, 30) for n in range(4)})
    rows = "".join(f"p{n},p{n}.png,{'blue' if n == 3 else 'red'}\n" for n in range(4))
    load(write(tmp_path / "listing.csv", "id,image,colour\n" + rows), store)
    sales = "".join(f"2024-01-01,p{n},{9 - n}\n" for n in range(4))
    sell(write(tmp_path / "sales.csv", "date,sku,quantity\n" + sales), store)
    monkeypatch.setattr(report_page, "_MAX_PHOTOS", 1)
    trends(store)
    page = visit(store)
    assert page.locator("#products img").count() == 2
    assert page.locator(".doubt img").count() == page.locator(".doubt").count() == 1


def test_a_saved_pick_cannot_undo_a_later_correction(mislabelled_listing, tmp_path, store, visit):
    load(mislabelled_listing, store)
    command("report", "--store", store)
    os.utime(store / "report.html", (1e9, 1e9))
    page = visit(store)
    page.locator(".doubt", has_text="0017").get_by_label("pink").click()
    load(mislabelled_listing, store, corrections=saved_corrections(page, tmp_path))
    page.locator(".doubt", has_text="=a").get_by_label("grey").click()  # picked, but not yet saved
    later = write(tmp_path / "later.csv", "item,colour\n0017,navy\n")
    load(mislabelled_listing, store, corrections=later)
    command("report", "--store", store)
    page.reload()
    assert pl.read_csv(saved_corrections(page, tmp_path)).rows() == [("'=a", "grey")]
