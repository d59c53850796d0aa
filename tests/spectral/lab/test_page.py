"""Open the lab page in a real browser, and check what it shows against the store's tables."""

import polars as pl
import pytest
from playwright.sync_api import expect

from dyelot.report import lab_standards
from tests.browsing import NASTY, browser, charts_are_drawn, csv_of, number, shown
from tests.running import qc, table, write
from tests.spectral.lab.mill import NAVY, ROSE, lot, record

MONTH_SECONDS = 31 * 86400


@pytest.fixture(scope="module")
def opened():
    """A running web browser."""
    with browser() as opened:
        yield opened


@pytest.fixture
def mill(tmp_path):
    """A QTX file with two standards and their batches, two of which cannot be judged."""
    text = record("Navy", None, NAVY, "SCI") + record(NASTY, None, ROSE)
    for n in range(12):
        text += record("Navy", f"n{n}", lot(NAVY, n, 0.012), time=(600 + n % 9) * MONTH_SECONDS)
    text += record("Navy", "odd", NAVY, "SCE", 600 * MONTH_SECONDS) + record(
        "None", "x", NAVY, "", MONTH_SECONDS * 600
    )
    text += record(NASTY, f"={NASTY}", ROSE, time=600 * MONTH_SECONDS)
    return write(tmp_path / "mill.qtx", text)


def test_the_lab_page_matches_the_stores_tables(mill, store, opened):
    qc(mill, store)
    batches, differences = table(store, "batches"), table(store, "batch_differences")
    page = opened(store / "lab.html")
    months = (
        batches.group_by(month=pl.col("measured").dt.truncate("1mo")).agg("verdict").sort("month")
    )
    assert [number(row["pass_rate"]) for row in shown(page, "pass-rates")] == pytest.approx(
        [
            v.count("pass") / (v.count("pass") + v.count("fail"))
            for v in months["verdict"].to_list()
        ],
        abs=0.001,
    )
    assert [row["batch"] for row in shown(page, "unjudged")] == ["x", "odd"]
    page.select_option("#light", "A")
    page.reload()
    rows = shown(page, "batches")
    assert len(rows) == 13
    for row in rows:
        batch = batches.filter(batch=row["batch"]).row(0, named=True)
        batch_differences = differences.filter(batch=row["batch"])
        assert row["verdict"] == batch["verdict"].replace("_", " ")
        assert number(row["shade_group"]) == batch["shade_group"]
        assert [number(row[light]) for light in batch_differences["illuminant"]] == pytest.approx(
            batch_differences["delta_e_cmc"].to_list(), abs=0.01
        )
        assert number(row["delta_h"]) == pytest.approx(batch_differences["delta_h"][1], abs=0.0051)
    charts_are_drawn(page)
    drawn = page.evaluate("document.querySelector('.ellipse').data[1].x")
    delta_a_under_light_a = differences.filter(standard="Navy", illuminant="A")["delta_a"]
    assert sorted(drawn) == pytest.approx(sorted(delta_a_under_light_a), abs=0.0051)
    assert page.evaluate("document.querySelector('.curves').data.at(-1).y") == pytest.approx(
        NAVY, abs=0.0051
    )
    page.get_by_role("link", name=NASTY).click()
    expect(page.locator("#standard .name")).to_have_text(NASTY)
    assert csv_of(page, "batches")["batch"].to_list() == [f"'={NASTY}"]
    page.go_back()
    expect(page.locator("#standard .name")).to_have_text("Navy")


def test_the_lab_page_fits_a_phone_and_says_what_it_leaves_out(mill, store, opened, monkeypatch):
    monkeypatch.setattr(lab_standards, "_MAX_BATCHES", 5)
    qc(mill, store)
    page = opened(store / "lab.html", width=360)
    charts_are_drawn(page)
    expect(page.locator("#standard .note")).to_contain_text("latest 4 of 13 batches")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
