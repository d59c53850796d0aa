"""Read colour cards from tables and Adobe swatch files, and match items to the card's colours."""

import shutil
import struct

import colour
import numpy as np
import pytest

from dyelot import InputError, Settings
from dyelot.colour.difference import nearest_within
from dyelot.io.remote.source_files import SourceFile
from dyelot.pipeline.jobs.repair import repair
from dyelot.pipeline.jobs.undo import undo
from dyelot.products.cards.read import read_card
from tests.pictures import GREEN, NAVY, RED, write_shirts
from tests.running import load, table, write

# The chromaticities of the two white points.
D50, D65 = colour.XYZ_to_xy([0.9642, 1, 0.8249]), (0.3127, 0.3290)


def read_colours(path, text=None):
    """Read a colour card and return its colours. If `text` is given, write it to `path` first."""
    return read_card(SourceFile.in_place(write(path, text) if text else path), "utf-8")[0]


def ase_block(kind, body=b""):
    """Return the bytes of one block of an Adobe swatch (ASE) file."""
    return struct.pack(">HI", kind, len(body)) + body


def ase_swatch(name, model=None, *values, extra=b""):
    """Return an ASE block for a named colour, or for the start of a group if `model` is None."""
    body = struct.pack(">H", len(name) + 1) + f"{name}\0".encode("utf-16-be")
    if model is None:
        return ase_block(0xC001, body)
    return ase_block(1, body + model + struct.pack(f">{len(values)}fH", *values, 2) + extra)


def ase_file(*blocks):
    """Return the bytes of an ASE file that holds the given blocks."""
    return struct.pack(">4sHHI", b"ASEF", 1, 0, len(blocks)) + b"".join(blocks)


@pytest.mark.parametrize(
    "text",
    [
        "name,hex\nFlame,#FF0000\nInk,#000\n",
        "Spring card\n\nColour name;L*;a*;b*\nFlame;53,24;80,09;67,2\nInk;0;0;0\n",
        "Code,Name,R,G,B\n18-1664,Flame,255,0,0\n19-4005,Ink,0,0,0\n19-4005,Ink,0,0,0\n",
        "Name,R,G,B,L,a,b\nFlame,9,9,9,53.24,80.09,67.2\nInk,0,0,0,,,\n",
        "Name,R,G,B\nFlame,1.0,0,0\nInk,0,0,0.001\n",
        "Name,Colour\nFlame,#ff0000\nInk,#000000\n",
        'Farbe;RGB\nFlame;"255, 0, 0"\nInk;rgb(0,0,0)\n',
        "name,hex,L,a,b\nFlame,ff0000,,,\nInk,#123456,0,0,0\n",
    ],
)
def test_a_card_is_read_from_hex_lab_or_rgb_columns(tmp_path, text):
    assert read_colours(tmp_path / "c.csv", text).select("name", "hex").rows() == [
        ("Flame", "#ff0000"),
        ("Ink", "#000000"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,hex\nA,#12345\n", "line 2.*not a hex code"),
        ("name,L,a,b\nA,120,0,0\n", "line 2.*from 0 to 100"),
        ("name,L,a,b\nA,50,,0\n", "line 2.*colour is missing or incomplete"),
        ("name,hex\nA,#111111\nA,#222222\n", "'A' for two different colours"),
        ("name,C,M,Y,K\nA,0,0,0,1\n", "hex, or L, a and b"),
    ],
)
def test_an_invalid_card_table_is_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_colours(tmp_path / "c.csv", text)


def test_an_adobe_swatch_file_is_read_and_a_truncated_one_is_rejected(tmp_path):
    content = ase_file(
        ase_swatch("Spring"),  # a group that is never closed
        ase_swatch("Rosé", b"RGB ", 1, 0.4, 0.6, extra=b"\0" * 6),
        ase_swatch("Sea", b"LAB ", 0.45, -20, -35),
        ase_swatch("Ash", b"Gray", 0.6),
        ase_swatch("Press", b"CMYK", 0, 1, 1, 0),
    )
    (tmp_path / "c.ase").write_bytes(content)
    colours, reading = read_card(SourceFile.in_place(tmp_path / "c.ase"), "utf-8")
    assert colours["name"].to_list() == ["Rosé", "Sea", "Ash"]
    assert colours["hex"].gather([0, 2]).to_list() == ["#ff6699", "#999999"]
    assert list(reading.left_out.values()) == [1]
    whites = (colour.xy_to_XYZ(white) for white in (D50, D65))
    xyz = colour.Lab_to_XYZ([45, -20, -35], D50)
    xyz = colour.chromatic_adaptation(xyz, *whites, transform="Bradford")
    np.testing.assert_allclose(colours.row(1)[2:], colour.XYZ_to_Lab(xyz, D65), atol=0.01)
    length_without_last_swatch = len(content) - len(ase_swatch("Press", b"CMYK", 0, 1, 1, 0))
    for length in range(len(content) - 3, 0, -3):
        (tmp_path / "c.ase").write_bytes(content[:length])
        if length != length_without_last_swatch:
            with pytest.raises(InputError, match=r"cut short|not an Adobe"):
                read_colours(tmp_path / "c.ase")


def test_the_nearest_card_colour_matches_a_brute_force_search():
    rng = np.random.default_rng(0)
    colours, card_colours = (rng.uniform([0, -90, -90], [100, 90, 90], (n, 3)) for n in (600, 200))
    colours[:200, 1:] /= 10
    all_differences = colour.delta_E(colours[:, None], card_colours[None], method="CIE 2000")
    nearest, difference = nearest_within(colours, card_colours, 9)
    has_match = all_differences.min(axis=1) <= 9
    np.testing.assert_array_equal(nearest, np.where(has_match, all_differences.argmin(axis=1), -1))
    np.testing.assert_allclose(difference[has_match], all_differences.min(axis=1)[has_match])


def test_the_store_keeps_the_latest_card(tmp_path, store):
    def matched_card_colours():
        """Return the name of the card colour that each of the store's items matches."""
        return table(store, "items")["card_colour"].to_list()

    photos = write_shirts(tmp_path / "photos", a=RED, b=NAVY, c=GREEN)
    codes = ["#" + bytes(rgb).hex() for rgb in (RED, NAVY)]
    card_file = write(tmp_path / "c.csv", "name,hex\nPoppy,{}\nInk,{}\n".format(*codes))
    assert "2 of 3 items" in load(photos, store, 5, card=card_file).facts["Card"]
    write(card_file, f"name,hex\nCherry,{codes[0]}\n")
    assert "card is not used" in load(photos, store, 1, card=card_file).notes[0]
    later_load = load(photos, store, 9, card=card_file)
    card_file.unlink()
    load(photos, store, 10)
    assert matched_card_colours() == ["Cherry", None, None]
    undo(later_load.run_id, Settings(store=store))
    assert matched_card_colours() == ["Poppy", "Ink", None]
    assert table(store, "items")["card_delta_e"].max() < 2
    shutil.rmtree(store / "_private")
    repair(Settings(store=store))
    assert matched_card_colours() == ["Poppy", "Ink", None]
    load(photos, store, 11, card=write(card_file, "name,hex\n"))
    assert matched_card_colours() == [None] * 3
