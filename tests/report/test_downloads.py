"""Download the report's tables in a real browser."""

import csv

import polars as pl
import pytest

from dyelot.report import quality
from tests.browsing import download, shown
from tests.running import load, sell, trends, write


@pytest.fixture
def shop(tmp_path, store):
    """A store with two items, and 260 SKUs that sold but match neither."""
    listing = 'id,title,colour,category\na,"Tee;=1+1",red,Tops\nb,Cap,blue,Hats\n'
    load(write(tmp_path / "listing.csv", listing), store)
    skus = ["a", "a", "b", *(f"X{n}" for n in range(260))]
    lines = "".join(f"2024-01-01,{sku}\n" for sku in skus)
    sell(write(tmp_path / "sales.csv", "date,sku\n" + lines), store)
    return store


def button(page, name):
    return page.locator(f"button[data-name='{name}']:visible")


def test_a_download_has_the_rows_that_the_page_has_no_room_for(shop, visit):
    trends(shop)
    page = visit(shop)
    assert len(shown(page, "unmatched-skus")) == 100
    saved = download(page, button(page, "unmatched-skus"))
    assert saved.suggested_filename == "unmatched-skus - all categories.csv"
    assert set(pl.read_csv(saved.path())["SKU"]) == {f"X{n}" for n in range(260)}


def test_a_partial_download_says_so_on_its_button_and_in_its_name(shop, visit, monkeypatch):
    monkeypatch.setattr(quality, "MAX_CSV_BYTES", 1500)
    trends(shop)
    page = visit(shop)
    saved = download(page, button(page, "unmatched-skus"))
    part = f"{pl.read_csv(saved.path()).height} of 260 rows"
    assert part in button(page, "unmatched-skus").inner_text()
    assert saved.suggested_filename.endswith(f"part, {part}.csv")


def test_a_download_has_the_pages_headings_and_is_safe_with_either_separator(shop, visit):
    trends(shop)
    page = visit(shop)
    rows = pl.read_csv(download(page, button(page, "families")).path(), infer_schema=False)
    headings = page.locator("table[data-name=families] thead th").all_text_contents()
    assert set(headings) <= set(rows.columns)
    assert rows["Share"].to_list() == ["0.6667", "0.3333"]

    page.select_option("#category", label="Tops")
    page.locator("#colours").get_by_role("link", name="red", exact=True).click()
    page.locator("table[data-name=red-shades]").wait_for()
    saved = download(page, button(page, "products"))
    assert saved.suggested_filename == "products - red - Tops.csv"
    text = saved.path().read_text("utf-8-sig")
    assert '"Tee;=1+1"' in text
    assert "Tee;=1+1" in list(csv.reader(text.splitlines()))[1]
