"""Checking product photos against measured colours, and colouring items from lab standards."""

import colour
import numpy as np
import pytest

from dyelot import Settings
from dyelot.pipeline.jobs.undo import undo
from tests.pictures import write_shirts
from tests.running import command, load, qc, reduce, table, write
from tests.spectral.lab.mill import NM, record, wide

GREY, RED = np.full(len(NM), 18.0), np.where(NM > 595, 60.0, 3.0)


@pytest.fixture
def listing(tmp_path):
    """Write a catalogue of three items with grey photos, of which one is too bright."""
    write_shirts(tmp_path, true=(118, 118, 118), bright=(170, 170, 170), other=(118, 118, 118))
    rows = "".join(f"{name},{name}-M,{name}.png\n" for name in ("true", "bright", "other"))
    return write(tmp_path / "listing.csv", "id,sku,image\n" + rows)


def test_photos_that_mislead_are_listed(listing, tmp_path, store):
    load(listing, store)
    curves = [("true-M", GREY), ("bright-M", GREY), ("other-M", RED), ("tru-M", GREY)]
    summary = reduce(write(tmp_path / "lab.csv", wide(curves, "sku")), store)
    checks = table(store, "photo_checks")
    assert checks.select("item_id", "verdict", "family", "photo_family").rows() == [
        ("other", "conflicts", "red", "grey"),
        ("bright", "misleads", "grey", "grey"),
        ("true", "agrees", "grey", "grey"),
    ]
    photo = colour.XYZ_to_Lab(colour.sRGB_to_XYZ(np.full(3, 170 / 255)))
    assert checks["delta_e"][1] == pytest.approx(colour.delta_E(photo, [49.5, 0, 0]), abs=0.5)
    assert dict(table(store, "items").select("item_id", "confidence").rows()) == {
        "true": 1,
        "bright": 1,
        "other": 0.5,
    }
    assert all(name in " ".join(summary.notes) for name in ("'other'", "'bright'", "'tru-M'"))
    command("report", "--store", store)
    assert "Photos unlike their measurement: 2" in (store / "report.html").read_text("utf-8")


@pytest.mark.parametrize("catalogue_first", [True, False])
def test_a_standard_named_after_a_sku_gives_that_item_its_colour(
    listing, tmp_path, store, catalogue_first
):
    text = record("other-M", None, RED) + record("Red", None, RED) + record("Red", "true-M", RED)
    if catalogue_first:
        load(listing, store)
    loaded = qc(write(tmp_path / "a.qtx", text), store)
    if not catalogue_first:
        load(listing, store)

    def colours():
        """Return each item's id, its colour family and where that colour came from."""
        return sorted(table(store, "items").select("item_id", "family", "colour_source").rows())

    greys = [(name, "grey", "photo") for name in ("bright", "other", "true")]
    assert colours() == [greys[0], ("other", "red", "standard"), greys[2]]
    assert table(store, "photo_checks").select("source", "sample_id").rows() == [
        ("standard", "other-M")
    ]
    undo(loaded.run_id, Settings(store=store))
    assert colours() == greys
