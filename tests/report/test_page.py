"""Open the report in a real browser, and check what it shows against the store's tables."""

import datetime as dt
import re

import numpy as np
import polars as pl
import pytest
from PIL import Image
from playwright.sync_api import expect

from dyelot import Settings
from dyelot.pipeline.jobs.undo import undo
from dyelot.report import page as report_page
from dyelot.report import products
from tests.browsing import NASTY, charts_are_drawn, csv_of, number, shown
from tests.pictures import BLUE, RED, write_shirts
from tests.running import command, load, sell, table, trends, write

uses_demo_store = pytest.mark.xdist_group("demo")
OVERALL = pl.col("category").is_null()
# For each column: the factor that the page multiplies it by, and the tolerance for rounding.
FACTORS_AND_TOLERANCES = {
    "units": (1, 0),
    **dict.fromkeys(("unit_share", "range_share", "out_of_stock", "marked_down"), (1, 0.00051)),
    **dict.fromkeys(("change", "range_effect", "rate_effect"), (100, 0.051)),
    "appeal": (1, 0.0051),
}


def category_rows(store, name, category):
    """Return a table's rows for one category, or its overall rows if `category` is None."""
    return table(store, name).filter(pl.col("category").eq_missing(category))


def filter_category(rows, category):
    """Return the rows of one category, or all the rows if `category` is None."""
    return rows.filter(category=category) if category else rows


def assert_colours(page, store, name, category, family=None):
    """Check the page's table of families, or of one family's shades, against the store."""
    key, prefix = ("shade", "shade_") if family else ("family", "")
    appeal = category_rows(store, f"{prefix}appeal", category)
    appeal = appeal.with_columns(pl.when(pl.col("verdict") != "too_few").then("appeal"))
    rows = category_rows(store, f"{prefix}outlook", category).join(appeal, on=list({"family", key}))
    rows = rows.filter(family=family) if family else rows
    on_page = {row[key]: row for row in shown(page, name)}
    assert on_page.keys() == set(rows[key])
    for row in rows.to_dicts():
        for column, (factor, tolerance) in FACTORS_AND_TOLERANCES.items():
            expected = row[column] if row[column] is None else factor * row[column]
            assert number(on_page[row[key]].get(column, "–")) == pytest.approx(
                expected, abs=tolerance
            ), column
        verdict = row["verdict"].replace("too_few", "too few sales")
        assert on_page[row[key]]["verdict"].strip("▲▼ ") == verdict
    in_file = csv_of(page, name).sort(key.title())["Change, points"].to_list()
    assert in_file == pytest.approx((100 * rows.sort(key)["change"]).to_list(), abs=0.051)


def item_figures(store):
    """Compute each item's units and stock independently, from the sales lines and stock counts."""
    first, last = table(store, "outlook").select("recent_from", "recent_to").row(0)
    skus, stock = table(store, "skus"), table(store, "stock")
    sold = table(store, "sales").filter(pl.col("date").is_between(first, last)).join(skus, on="sku")
    sold_since = table(store, "sales").filter(pl.col("date") >= stock["date"].max())
    sold_since = sold_since.group_by("sku").agg(pl.sum("quantity"))
    stock_left = (
        stock.filter(date=stock["date"].max())
        .group_by("sku")
        .agg(pl.sum("on_hand"), pl.sum("received"))
    )
    stock_left = stock_left.join(skus, on="sku").join(sold_since, on="sku", how="left").fill_null(0)
    stock_left = stock_left.with_columns(
        (pl.col("on_hand") + pl.col("received") - pl.col("quantity")).clip(0)
    )
    units = sold.group_by("item_id").agg(units=pl.sum("quantity"))
    on_hand = stock_left.group_by("item_id").agg(pl.sum("on_hand"))
    return table(store, "items").join(units, on="item_id").join(on_hand, on="item_id")


def assert_products(page, items):
    """Check that the page's product cards are the best sellers of `items`, in order."""
    cards = page.locator("#products .product")
    best = items.sort(-pl.col("units"), "item_id").head(cards.count())
    assert cards.locator(".id").all_inner_texts() == best["item_id"].to_list() != []
    captions = [
        f"{units:,} units\n{stock_left} in stock"
        for units, stock_left in best["units", "on_hand"].rows()
    ]
    assert cards.locator(".figures").all_inner_texts() == captions
    assert cards.locator("img").count() == best["image"].count()
    assert csv_of(page, "products")["Units"].head(best.height).to_list() == best["units"].to_list()


def assert_last_week(page, store, category):
    """Check the page's figures for last week against sums of the sales lines."""
    lines = table(store, "sales").join(table(store, "skus"), on="sku", how="left")
    lines = filter_category(lines.join(table(store, "items"), on="item_id", how="left"), category)
    monday = dt.date(2025, 12, 8)

    def units_and_revenue(channel, weeks_back):
        first = monday - dt.timedelta(weeks=weeks_back)
        rows = lines.filter(pl.col("date").is_between(first, first + dt.timedelta(6)))
        rows = rows if channel == "All channels" else rows.filter(channel=channel)
        return rows.select(pl.sum("quantity", "revenue")).row(0)

    rows = shown(page, "last-week")
    assert len(rows) == 4
    for row in rows:
        (units, revenue), (week_before, _), (last_year, _) = (
            units_and_revenue(row["channel"], n) for n in (0, 1, 52)
        )
        names = ("units", "week_before_units", "last_year_units", "revenue")
        assert [number(row[name]) for name in names] == pytest.approx(
            [units, week_before, last_year, revenue], abs=0.5
        )
        assert number(row["units_on_last_year"]) == pytest.approx(units / last_year - 1, abs=0.0051)
    assert page.inner_text("#total").startswith(f"{lines['quantity'].sum():,} units")


def assert_forecast(page, store, category):
    """Check green's forecast and its charted past shares against the store."""
    rows = filter_category(
        table(store, "category_forecasts" if category else "forecasts"), category
    )
    on_page = [number(row["green"]) for row in shown(page, "forecast")]
    assert len(on_page) == 6
    assert on_page == pytest.approx(
        rows.filter(family="green")["unit_share"].to_list(), abs=0.00051
    )
    charts_are_drawn(page)
    drawn = page.locator(".stack").evaluate("e => e.data.find(t => t.name === 'green').y")
    past = filter_category(table(store, "category_trends" if category else "trends"), category)
    assert drawn == pytest.approx(past.filter(family="green")["unit_share"].to_list(), abs=1e-4)


@uses_demo_store
def test_the_demo_finds_the_simulated_trends(demo):
    verdicts = dict(table(demo, "outlook").filter(OVERALL)["family", "verdict"].rows())
    assert verdicts.items() >= {"beige": "rising", "blue": "falling", "green": "rising"}.items()
    advice = dict(table(demo, "appeal").filter(OVERALL)["family", "verdict"].rows())
    assert (advice["black"], advice["orange"]) == ("under-bought", "over-bought")
    assert ("blue", "white") in table(demo, "combinations").select("family", "partner").rows()


@uses_demo_store
@pytest.mark.parametrize("category", [None, "Coats", "T-shirts"])
def test_every_figure_of_a_view_matches_the_stores_tables(demo, visit, category):
    page, items = visit(demo), filter_category(item_figures(demo), category)
    if category:
        page.get_by_label("Category", exact=True).select_option(label=category)
    advice = category_rows(demo, "advice", category).filter(pl.col("action").str.starts_with("buy"))
    assert page.locator(".decision").count() == advice.height
    for action, family, reason in advice["action", "family", "reason"].rows():
        card = page.locator(".decision", has_text=f"{action.capitalize()} {family}")
        assert card.locator(".reason").text_content() == reason
    assert "is adjusted for style, price and stock" in page.inner_text("#decisions")
    assert_last_week(page, demo, category)
    assert_forecast(page, demo, category)
    assert_colours(page, demo, "families", category)
    assert_products(page, items)
    page.locator("#colours").get_by_role("link", name="blue", exact=True).click()
    assert_colours(page, demo, "blue-shades", category, "blue")
    assert_products(page, items.filter(family="blue"))
    page.locator("#colours").get_by_role("link", name="navy").click()
    expect(page.locator("#products h3")).to_contain_text("navy")
    assert_products(page, items.filter(shade="navy"))
    assert not re.search(r"-0\.0\b(?!\d)|\b1 units", page.inner_text("body"))


@uses_demo_store
def test_the_url_keeps_the_view_and_the_keyboard_can_change_it(demo, visit):
    page = visit(demo)
    page.select_option("#category", label="Coats")
    page.locator("#colours").get_by_role("link", name="blue", exact=True).press("Enter")
    expect(page.locator("#products h3")).to_contain_text("blue")
    assert page.url.endswith("#category=Coats&family=blue&section=colours")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.textContent") == "All colours"
    page.reload()
    assert (page.input_value("#category"), shown(page, "blue-shades") != []) == ("Coats", True)
    page.go_back()
    expect(page.locator("table[data-name=families]")).to_be_visible()
    page.go_back()
    expect(page.locator("#category")).to_have_value("")
    expect(visit(demo, "#category=Hats").locator("#unknown-category")).to_be_visible()


@uses_demo_store
def test_the_first_screen_shows_the_advice_and_the_trends(demo, visit):
    page = visit(demo)
    for element in page.locator(".decision, .findings li").all():
        expect(element).to_be_in_viewport(ratio=1)
    assert page.locator(".findings li").count() >= 3


@uses_demo_store
@pytest.mark.parametrize("width", [1280, 360])
def test_changing_the_category_keeps_the_place_and_the_focus(demo, visit, width):
    page = visit(demo, width=width)
    page.get_by_role("link", name="Over time").click()
    expect(page.locator("#time")).to_be_focused()
    page.locator("#trading").evaluate("section => section.scrollIntoView()")
    top = page.locator("#trading").bounding_box()["y"]
    category = page.locator("#category")
    expect(category).to_be_in_viewport(ratio=1)
    category.focus()
    category.select_option(label="Coats")
    expect(page.locator("#scope")).to_contain_text("Coats")
    charts_are_drawn(page)
    assert page.locator("#trading").bounding_box()["y"] == pytest.approx(top, abs=2)
    expect(category).to_be_focused()


@uses_demo_store
def test_the_trading_figures_match_sums_of_the_trading_table(demo, visit):
    page = visit(demo)
    november = table(demo, "trading").filter(period=dt.date(2025, 11, 1))
    rows = shown(page, "trading")
    assert len(rows) == 13
    for row in rows[:-1]:
        sums = november.filter(family=row["family"]).select(
            pl.sum("units", "returns", "margin", "on_hand")
        )
        units, returns, margin, stock = sums.row(0)
        assert number(row["margin"]) == pytest.approx(margin, abs=0.51)
        assert number(row["sell_through"]) == pytest.approx(units / (units + stock), abs=0.00051)
        assert number(row["weeks_of_cover"]) == pytest.approx(stock / units * 30 / 7, abs=0.051)
        assert number(row["return_rate"]) == pytest.approx(returns / (units + returns), abs=0.00051)


def test_a_thin_report_says_what_data_it_lacks_and_prints_its_doubts(
    mislabelled_listing, tmp_path, store, visit
):
    load(mislabelled_listing, store)
    sell(write(tmp_path / "s.csv", "date,sku\n2024-01-01,ok\n2024-04-30,0017\n"), store)
    trends(store)
    page = visit(store)
    assert "no advice" in page.inner_text("#decisions").lower()
    assert "Margin needs prices on the sales" in page.inner_text("#trading")
    assert "Too few sales means" in page.inner_text("#colours")
    page.emulate_media(media="print")
    notes = page.inner_text("#notes")
    assert re.search(r"made on \d+ \w+ 20\d\d", notes)
    assert "doubtful (under 70% sure), or contradicts your label, for 2 of 4 items" in notes
    assert "1 photo could not be fetched" in notes


@uses_demo_store
def test_the_report_fits_a_phone_and_prints_as_a_handout(demo, visit):
    page = visit(demo, "#family=black", width=360)
    charts_are_drawn(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "hatched: a partial month" in page.inner_text(".legend")
    page = visit(demo)
    assert 3 <= len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 5
    page.emulate_media(media="print")
    style = "(e, name) => getComputedStyle(e)[name]"
    assert page.locator(".chip").first.evaluate(style, "printColorAdjust") == "exact"
    assert page.locator(".stack").locator("..").evaluate(style, "breakInside") == "avoid"


def test_without_sales_the_report_is_a_range_board_that_can_group_by_card_colour(
    mislabelled_listing, tmp_path, store, visit
):
    card = write(tmp_path / "card.csv", f"name,hex\n{NASTY},#{bytes(RED).hex()}\nSun,#ffee00\n")
    load(mislabelled_listing, store, card=card)
    second = load(write(tmp_path / "more.csv", "id,image\nnew,b.png\n"), store, feed="more")
    assert "range board" in command("report", "--store", store, "--out", tmp_path / "a.html")[1]
    undo(second.run_id, Settings(store=store))
    assert (tmp_path / "a.html").stat().st_size < 200_000
    page = visit(store)
    assert page.locator("#board img").count() == 3
    assert [(row["category"], row["red"]) for row in shown(page, "range")] == [
        ("Hats", "1"),
        ("Tops", "1"),
    ]
    page.get_by_role("link", name="colour card").click()
    assert [(row["card_colour"], row["items"]) for row in shown(page, "card-colours")] == [
        (NASTY, "1"),
        ("No close match on the colour card", "3"),
    ]
    page.get_by_role("link", name=NASTY).click()
    expect(page.locator("#products .id")).to_have_text(["0017"])
    page.select_option("#category", label="Hats")
    expect(page.locator("#total")).to_have_text("2 items listed")


def test_report_keeps_the_last_settings_of_the_trends(mislabelled_listing, tmp_path, store):
    load(mislabelled_listing, store)
    sell(write(tmp_path / "sales.csv", "date,sku\n2024-01-03,ok\n"), store)
    trends(store, period="week")
    sell(write(tmp_path / "sales.csv", "date,sku\n2024-01-10,ok\n"), store)
    assert "stale" not in command("report", "--store", store)[1]
    assert set(table(store, "trends")["period"]) == {dt.date(2024, 1, 1), dt.date(2024, 1, 8)}


def test_users_text_is_never_run_as_markup_or_a_formula(tmp_path, store, visit):
    write_shirts(tmp_path, r=RED, b=BLUE)
    listing = f"id,image,title,category\nR,r.png,{NASTY},{NASTY}\n"
    listing += "B,b.png,=SUM(A1),{{7*7}}\nC,b.png,,__proto__\n"
    load(write(tmp_path / "listing.csv", listing), store)
    sales = f"date,sku\n2024-01-01,R\n2024-01-02,B\n2024-01-02,{NASTY}\n"
    sell(write(tmp_path / "sales.csv", sales), store)
    trends(store)
    page = visit(store)
    assert page.inner_text("main").count(NASTY) == 2
    assert "'=SUM(A1)" in csv_of(page, "products")["Title"]
    for name, item in ((NASTY, "R"), ("{{7*7}}", "B"), ("__proto__", "C")):
        page.select_option("#category", label=name)
        page.reload()
        assert page.locator("#products .id").all_inner_texts() == [item]


def test_last_week_skips_a_week_that_lacks_its_last_day(tmp_path, store):
    days = [dt.date(2024, 1, 1) + dt.timedelta(n) for n in range(27)]  # to a Saturday
    sell(write(tmp_path / "s.csv", "date,sku\n" + "".join(f"{day},a\n" for day in days)), store)
    trends(store)
    assert table(store, "last_week").select("week", "units").rows() == [(dt.date(2024, 1, 15), 7)]


def test_the_range_board_counts_colourless_items_in_a_category_with_a_line_break(
    tmp_path, store, visit
):
    listing = 'id,image,colour,category\na,,red,"T\r\nops"\nb,,,"T\r\nops"\n'
    load(write(tmp_path / "listing.csv", listing), store)
    command("report", "--store", store)
    page = visit(store)
    assert [(r["items"], r["red"], r["no_colour"]) for r in shown(page, "range")] == [
        ("2", "1", "1")
    ]
    assert page.locator(".shelf h3").all_inner_texts() == ["red 1", "no colour 1"]
    page.select_option("#category", index=1)
    expect(page.locator("#scope")).to_contain_text("ops")
    expect(page.locator("#products .id")).to_have_count(2)


def test_a_store_without_colours_still_gets_a_report(tmp_path, store, visit):
    sell(write(tmp_path / "sales.csv", "date,sku\n2024-01-01,R\n2024-09-02,B\n"), store)
    trends(store)
    assert "No sales are matched to a colour yet" in visit(store).inner_text("body")


def test_the_report_keeps_to_its_size_limit_and_says_what_it_leaves_out(
    tmp_path, store, visit, monkeypatch
):
    rng = np.random.default_rng(0)
    for n in range(30):
        Image.fromarray(rng.integers(0, 120, (90, 90, 3), np.uint8)).save(tmp_path / f"{n}.png")
    load(tmp_path, store)
    monkeypatch.setattr(products, "_MAX_PRODUCTS", 20)
    command("report", "--store", store)
    max_bytes = (store / "report.html").stat().st_size - 5000
    monkeypatch.setattr(report_page, "_MAX_PAGE_BYTES", max_bytes)
    command("report", "--store", store)
    assert (store / "report.html").stat().st_size <= max_bytes
    notes = visit(store).inner_text("#notes")
    assert "all 30 items, but this page shows only 20" in notes
    assert "leaves out the photos of" in notes


@pytest.mark.parametrize(
    "lines",
    [
        "2022-12-14,ok,9\n2022-12-15,ok,9\n2024-01-03,ok,9\n",  # none in last year's season
        "2023-01-09,unlisted,9\n2024-01-03,unlisted,9\n",
    ],
)
def test_the_reason_for_no_advice_is_the_sales_and_not_the_colours(
    mislabelled_listing, tmp_path, store, lines
):
    load(mislabelled_listing, store)
    sell(write(tmp_path / "s.csv", f"date,sku,price\n{lines}"), store)
    summary = trends(store)
    assert any("no item with a colour sold in" in note for note in summary.notes)
    assert "Without selling prices" not in summary.facts["Appeal"]
