"""Open pages in a real browser, offline. Any request, error or dialog fails the test."""

import io
import os
import shutil
from contextlib import contextmanager

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

NASTY = "</script><img src=x onerror=alert(1)>"


def launch(playwright):
    """Start the system's Chromium. Outside CI, skip the test if there is none."""
    names = ("chromium", "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    return playwright.chromium.launch(executable_path=chromium)


@contextmanager
def browser():
    """Yield a function that opens a file, in a new window or in a tab `beside` another page."""
    trouble = []

    def note_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            trouble.append(request.url)

    with sync_playwright() as playwright:
        launched = launch(playwright)

        def opened(path, address="", width=1280, beside=None):
            size = {"width": width, "height": 800}
            window = beside.context if beside else launched.new_context(viewport=size, offline=True)
            page = window.new_page()
            page.on("request", note_request)
            page.on("console", lambda said: said.type != "error" or trouble.append(said.text))
            page.on("pageerror", lambda error: trouble.append(error))
            page.on("dialog", lambda dialog: trouble.append(dialog))
            page.goto(path.as_uri() + address)
            return page

        yield opened
    assert trouble == []


def shown(page, name):
    """Return the cells of the visible table of that name as text, less their intervals."""
    table = page.locator(f"table[data-name='{name}']:visible")
    header, *rows = table.evaluate(
        """table => [...table.rows].map(row => [...row.cells].map(cell => cell.dataset.column
            ?? cell.textContent.replace(cell.querySelector("small")?.textContent, "").trim()))"""
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def number(text):
    """Read a figure as the page spells it. A percentage becomes a share."""
    if text == "–":
        return None
    return float(text.replace(",", "").rstrip("%")) / (100 if text.endswith("%") else 1)


def download(page, button):
    """Press a button, and return the download that it starts."""
    with page.expect_download() as saving:
        button.click()
    return saving.value


def csv_of(page, name):
    saved = download(page, page.locator(f"button[data-name='{name}']:visible"))
    return pl.read_csv(io.BytesIO(saved.path().read_bytes()))


def charts_are_drawn(page):
    page.wait_for_function("() => !document.querySelector('main [role=img]:not(.js-plotly-plot)')")
