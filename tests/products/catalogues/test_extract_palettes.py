"""`extract_palettes` gives each photo the row that it would get alone, or from the flow."""

import subprocess
import sys

import polars as pl
import pytest

from dyelot import InputError, extract_palette, extract_palettes
from tests.pictures import BLUE, GREEN, RED, write_shirts
from tests.running import load, table, write
from tests.web import web_server


@pytest.fixture
def shirts(tmp_path):
    write_shirts(tmp_path, r=RED, b=BLUE, g=GREEN)
    return [tmp_path / f"{name}.png" for name in "rbg"]


def test_each_photo_gets_a_row_in_order_even_if_it_fails(shirts, tmp_path):
    photos = [shirts[0], b"<html>", str(shirts[1]), tmp_path / "gone.png", None]
    rows = extract_palettes(iter([*photos, shirts[2].read_bytes(), shirts[0]]))
    assert rows.select("status", "reason", "family").rows() == [
        ("ok", None, "red"),
        ("failed", "not_an_image", None),
        ("ok", None, "blue"),
        ("failed", "missing", None),
        ("failed", "no_image", None),
        ("ok", None, "green"),
        ("ok", None, "red"),
    ]
    assert rows["image"][:2].to_list() == [str(shirts[0]), None]
    assert extract_palettes(["file://[x"])["reason"].item() == "missing"
    assert extract_palettes([]).schema == rows.schema


def test_a_row_depends_on_neither_the_batch_nor_the_workers(shirts, tmp_path, store):
    rows = extract_palettes(pl.Series(map(str, shirts)), workers=2)
    assert rows.equals(pl.concat(extract_palettes([shirt]) for shirt in shirts))
    for shirt, row in zip(shirts, rows.to_dicts(), strict=True):
        alone = extract_palette(shirt)
        assert (row["hex"], row["confidence"]) == (alone.hex, alone.confidence)
        assert [c["share"] for c in row["colours"]] == [c.share for c in alone.colours]
    load(write(tmp_path / "l.csv", "id,image\n1,r.png\n2,b.png\n3,g.png\n"), store)
    assert table(store, "items")["hex"].equals(rows["hex"])


def test_urls_are_downloaded_by_the_flows_rules_and_redacted(shirts):
    with web_server(lambda request: request.reply(200, shirts[0].read_bytes())) as server:
        url = f"{server.url}/r.png?token=hush-hush-hush"
        assert extract_palettes([url])["reason"].item() == "refused"
        [row] = extract_palettes([url], allow_hosts=["127.0.0.1"]).to_dicts()
    assert row["family"] == "red"
    assert "hush" not in str(row)


@pytest.mark.parametrize("photos", ["a.png", b"a", 3, [3]])
def test_anything_but_a_list_of_photos_is_refused(photos):
    with pytest.raises(InputError, match="photos"):
        extract_palettes(photos)


def test_prefect_is_not_imported(shirts):
    script = "import sys, dyelot; dyelot.extract_palettes(sys.argv[1:]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, *shirts], text=True).split()
    assert ("numba" in modules, "prefect" in modules) == (True, False)
