"""Open the lab page in a real browser, and check what it shows against the store's tables."""

import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from dyelot.report import lab_standards
from tests.browsing import NASTY, browser, charts_are_drawn, csv_of, download, number, shown
from tests.running import command, qc, table, write
from tests.spectral.lab.mill import NAVY, NM, ROSE, lab_table_rows, lot, record, verdicts, wide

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
        assert number(row["shade_group"]) == (
            batch["shade_group"] if batch["verdict"] == "pass" else None
        )
        assert [number(row[light]) for light in batch_differences["illuminant"]] == pytest.approx(
            batch_differences["delta_e_cmc"].to_list(), abs=0.01
        )
        assert number(row["delta_h"]) == pytest.approx(batch_differences["delta_h"][1], abs=0.0051)
    charts_are_drawn(page)
    drawn = page.evaluate("document.querySelector('.ellipse').data.at(-1).x")
    delta_a_under_light_a = differences.filter(standard="Navy", illuminant="A")["delta_a"]
    assert sorted(drawn) == pytest.approx(sorted(delta_a_under_light_a), abs=0.0051)
    assert page.evaluate("document.querySelector('.curves').data.at(-1).y") == pytest.approx(
        NAVY, abs=0.0051
    )
    page.get_by_role("link", name=NASTY).click()
    expect(page.locator("#standard .name")).to_have_text(NASTY)
    assert csv_of(page, "batches")["Batch"].to_list() == [f"'={NASTY}"]
    page.go_back()
    expect(page.locator("#standard .name")).to_have_text("Navy")


def test_a_partial_page_keeps_the_failures_and_names_its_download_as_a_part(
    mill, store, opened, monkeypatch
):
    qc(mill, store, limit=0.6)
    failures = set(table(store, "batches").filter(verdict="fail")["batch"])
    assert 0 < len(failures) < 10
    monkeypatch.setattr(lab_standards, "_MAX_BATCHES", len(failures) + 1)
    qc(mill, store, limit=0.6)
    page = opened(store / "lab.html", "#standard=Navy")
    expect(page.locator("#standard .note")).to_contain_text("of this standard's 13 batches")
    button = page.locator("#standard .download")
    assert "of 13 rows" in button.inner_text()
    saved = download(page, button)
    assert saved.suggested_filename.startswith("batches - Navy - part")
    assert failures <= set(pl.read_csv(saved.path())["Batch"])


def test_the_download_has_all_of_400_batches(tmp_path, store, opened):
    lots = [(f"n{n},Navy", lot(NAVY, n, 0.02)) for n in range(400)]
    qc(write(tmp_path / "lots.csv", wide([("Navy,", NAVY), *lots])), store)
    rows = csv_of(opened(store / "lab.html"), "batches")
    assert sorted(rows["Batch", "Verdict"].rows()) == sorted(verdicts(store))


def test_a_phone_shows_each_verdict_beside_its_reason(mill, store, opened):
    qc(mill, store)
    page = opened(store / "lab.html", width=360)
    charts_are_drawn(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for column in ("verdict", "reason"):
        box = page.locator(f"#standard th[data-column={column}]").bounding_box()
        assert box["x"] + box["width"] <= 360


def test_one_standard_is_printed_and_saved_without_the_others(mill, store, opened, tmp_path):
    qc(mill, store, lights="D65,TL84,U30")
    tolerance = "CMC 2:1 at most 1 under D65, TL84, U30"
    page = opened(store / "lab.html", "#standard=Navy")
    rows = csv_of(page, "batches")
    assert set(rows["Standard"]) == {"Navy"}
    assert rows["Tolerance"][0].startswith(tolerance)
    under_fl12 = table(store, "batch_differences").filter(standard="Navy", illuminant="FL12")
    assert sorted(rows["dE U30"]) == pytest.approx(sorted(under_fl12["delta_e_cmc"]), abs=0.01)
    page.emulate_media(media="print")
    printed = page.inner_text("body")
    assert (tolerance in printed, "Made on" in printed, "n11" in printed) == (True, True, True)
    assert "onerror" not in printed

    command("qc", "--store", store, "--standard", "Navy", "--out", tmp_path / "navy.html")
    assert "onerror=alert" not in (tmp_path / "navy.html").read_text()
    assert len(shown(opened(tmp_path / "navy.html"), "batches")) == 13
    arguments = ("qc", "--store", store, "--standard", "Nvy", "--out", tmp_path / "none.html")
    assert "Navy" in command(*arguments, status=2)[1]
    assert "only saves a page" in command(*arguments, "--limit", 4, status=2)[1]
    assert not (tmp_path / "none.html").exists()


def test_a_failure_is_drawn_under_the_light_that_it_failed_in(tmp_path, store, opened):
    metamer = NAVY * np.exp(0.1 * np.cos((NM - 545) * 2 * np.pi / 65))
    qc(write(tmp_path / "lots.csv", wide([("Navy,", NAVY), ("m,Navy", metamer)])), store)
    differences = {row["illuminant"]: row for row in table(store, "batch_differences").to_dicts()}
    assert (differences["D65"]["passes"], differences["FL11"]["passes"]) == (True, False)
    page = opened(store / "lab.html")
    charts_are_drawn(page)
    markers = page.evaluate("document.querySelector('.ellipse').data.at(-1)")
    assert markers["x"] == pytest.approx([differences["FL11"]["delta_a"]], abs=0.0051)
    assert markers["marker"]["symbol"] == ["x"]
    [row] = shown(page, "batches")
    assert row["reason"] == f"{table(store, 'batches')['off'].item()} under FL11"
    assert number(row["delta_h"]) == pytest.approx(differences["FL11"]["delta_h"], abs=0.0051)
    page.select_option("#light", "D65")
    page.wait_for_function(
        "() => document.querySelector('.ellipse').data.at(-1).marker.symbol[0] === 'diamond-open'"
    )


def test_the_list_shows_which_standard_is_getting_worse(tmp_path, store, opened):
    text = record("Navy", None, NAVY) + record("Rose", None, ROSE)
    for n in range(8):
        time = (600 + n) * MONTH_SECONDS
        text += record("Navy", f"n{n}", NAVY if n >= 2 else NAVY * 0.7, time=time)
        text += record("Rose", f"r{n}", ROSE if n < 5 else ROSE * 0.7, time=time)
    qc(write(tmp_path / "mill.qtx", text + record("Rose", "undated", ROSE)), store)
    page = opened(store / "lab.html")
    page.get_by_role("button", name="Change").click()
    assert [(r["label"], r["earlier"], r["recent"]) for r in shown(page, "standards")] == [
        ("Rose", "100.0%", "25.0%"),
        ("Navy", "50.0%", "100.0%"),
    ]
    page.get_by_label("Find a standard").fill("ROS")
    expect(page.locator("#standards tbody tr:visible")).to_have_count(1)
    page.get_by_role("link", name="Rose").click()
    page.wait_for_function("() => document.querySelector('.rates').data?.[0].y[0] === 1")
    assert page.evaluate("document.querySelector('.rates').data[0].y") == [1] * 5 + [0] * 3
    expect(page.locator("#rates figcaption")).to_contain_text("without a date (1)")
    grouped = page.inner_text(".shade-groups")
    assert sorted(re.findall(r"\b[nr]\d", grouped)) == ["r0", "r1", "r2", "r3", "r4"]


def test_a_standard_that_is_measured_again_is_one_standard_with_versions(tmp_path, store, opened):
    for number_of_load, curve in ((1, NAVY), (2, NAVY * 0.8)):
        rows = [("Navy,", curve), (f"lot{number_of_load},Navy", curve)]
        qc(write(tmp_path / f"{number_of_load}.csv", wide(rows)), store, date=number_of_load)
    page = opened(store / "lab.html")
    assert [(row["label"], row["passed"]) for row in shown(page, "standards")] == [("Navy", "2")]
    assert {row["batch"]: row["version"] for row in shown(page, "batches")} == {
        "lot1": "1",
        "lot2": "2",
    }
    assert re.search(r"Version 2, .* is current", page.inner_text(".versions"))


def test_a_dry_run_counts_the_verdicts_that_a_new_limit_would_change(mill, store):
    qc(mill, store)
    before = lab_table_rows(store)
    passes = table(store, "batches").filter(verdict="pass").height
    _, summary = command("qc", "--store", store, "--limit", 0.5, "--dry-run")
    assert lab_table_rows(store) == before
    qc(None, store, limit=0.5)
    newly_failing = passes - table(store, "batches").filter(verdict="pass").height
    assert newly_failing > 0
    assert re.search(rf"Would newly fail +{newly_failing},", summary)
