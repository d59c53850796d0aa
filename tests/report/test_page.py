"""The demo's planted trends, and its report in a real browser."""

import os
import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from tests.pictures import BLUE, RED, write_shirts
from tests.running import load, sell, table, trends, write

NASTY = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def visit():
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    trouble = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def opened(store, width):
            page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
            page.on(
                "request",
                lambda request: (
                    request.url.startswith(("file:", "data:")) or trouble.append(request.url)
                ),
            )
            page.on(
                "console", lambda message: message.type != "error" or trouble.append(message.text)
            )
            page.on("pageerror", lambda error: trouble.append(error))
            page.on("dialog", lambda dialog: trouble.append(dialog))
            page.goto((store / "report.html").as_uri())
            return page

        yield opened
    assert trouble == []


@pytest.mark.xdist_group("demo")
def test_the_demo_recovers_its_planted_trends(demo):
    overall = table(demo, "outlook").filter(
        pl.col("category").is_null(), pl.col("verdict") != "steady"
    )
    assert (
        dict(overall.select("family", "verdict").rows()).items()
        >= {"beige": "rising", "blue": "falling", "green": "rising"}.items()
    )
    assert set(table(demo, "items")["colour_source"]) == {"photo", "spectrum"}
    assert ("blue", "white") in table(demo, "combinations").select("family", "partner").rows()


@pytest.mark.xdist_group("demo")
@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_draws_and_filters_offline(demo, visit, width):
    page = visit(demo, width)
    assert "Green is rising" in page.inner_text(".findings")
    assert page.locator(".view:visible .js-plotly-plot").count() == 14
    assert page.locator(".view:visible .sellers img").count() == 8
    page.select_option("#category", label="Coats")
    assert page.locator(".view:visible h2").first.inner_text() == "Findings: Coats"
    assert page.locator(".view:visible .stack .bars path").count() > 100
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (demo / "report.html").stat().st_size < 10_000_000


def test_users_text_stays_text(tmp_path, store, visit):
    write_shirts(tmp_path, r=RED, b=BLUE)
    load(
        write(
            tmp_path / "listing.csv",
            f"id,image,title,category\nR,r.png,{NASTY},{NASTY}\nB,b.png,=SUM(A1),{{{{7*7}}}}\n",
        ),
        store,
    )
    sell(
        write(
            tmp_path / "sales.csv", f"date,sku\n2024-01-01,R\n2024-01-02,B\n2024-01-02,{NASTY}\n"
        ),
        store,
    )
    trends(store)
    page = visit(store, 800)
    page.select_option("#category", label=NASTY)
    assert page.inner_text("body").count(NASTY) >= 3
    assert "{{7*7}}" in page.inner_text("#category")


def test_a_store_without_colours_still_gets_a_report(tmp_path, store, visit):
    sell(write(tmp_path / "sales.csv", "date,sku\n2024-01-01,R\n2024-09-02,B\n"), store)
    trends(store)
    assert "No sale has a colour yet" in visit(store, 800).inner_text("body")
