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

D50, D65 = colour.XYZ_to_xy([0.9642, 1, 0.8249]), (0.3127, 0.3290)


def card(path, text=None):
    return read_card(SourceFile.in_place(write(path, text) if text else path), "utf-8")[0]


def block(kind, body=b""):
    return struct.pack(">HI", kind, len(body)) + body


def swatch(name, model=None, *values, extra=b""):
    body = struct.pack(">H", len(name) + 1) + f"{name}\0".encode("utf-16-be")
    if model is None:
        return block(0xC001, body)
    return block(1, body + model + struct.pack(f">{len(values)}fH", *values, 2) + extra)


def ase(*blocks):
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
def test_tables(tmp_path, text):
    assert card(tmp_path / "c.csv", text).select("name", "hex").rows() == [
        ("Flame", "#ff0000"),
        ("Ink", "#000000"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,hex\nA,#12345\n", "line 2.*not a hex code"),
        ("name,L,a,b\nA,120,0,0\n", "line 2.*from 0 to 100"),
        ("name,L,a,b\nA,50,,0\n", "line 2.*no whole colour"),
        ("name,hex\nA,#111111\nA,#222222\n", "'A' two colours"),
        ("name,C,M,Y,K\nA,0,0,0,1\n", "hex, or L, a and b"),
    ],
)
def test_bad_tables(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        card(tmp_path / "c.csv", text)


def test_adobes_swatches(tmp_path):
    content = ase(
        swatch("Spring"),  # a group that is never closed
        swatch("Rosé", b"RGB ", 1, 0.4, 0.6, extra=b"\0" * 6),
        swatch("Sea", b"LAB ", 0.45, -20, -35),
        swatch("Ash", b"Gray", 0.6),
        swatch("Press", b"CMYK", 0, 1, 1, 0),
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
    for length in range(len(content) - 3, 0, -3):
        (tmp_path / "c.ase").write_bytes(content[:length])
        if length not in (len(content) - len(swatch("Press", b"CMYK", 0, 1, 1, 0)),):
            with pytest.raises(InputError, match=r"cut short|not an Adobe"):
                card(tmp_path / "c.ase")


def test_the_nearest_is_that_of_trying_every_pair():
    rng = np.random.default_rng(0)
    colours, choices = (rng.uniform([0, -90, -90], [100, 90, 90], (n, 3)) for n in (600, 200))
    colours[:200, 1:] /= 10
    every = colour.delta_E(colours[:, None], choices[None], method="CIE 2000")
    nearest, difference = nearest_within(colours, choices, 9)
    near = every.min(axis=1) <= 9
    np.testing.assert_array_equal(nearest, np.where(near, every.argmin(axis=1), -1))
    np.testing.assert_allclose(difference[near], every.min(axis=1)[near])


def test_the_store_keeps_the_latest_card(tmp_path, store):
    def names():
        return table(store, "items")["card_colour"].to_list()

    photos = write_shirts(tmp_path / "photos", a=RED, b=NAVY, c=GREEN)
    codes = ["#" + bytes(rgb).hex() for rgb in (RED, NAVY)]
    spring = write(tmp_path / "c.csv", "name,hex\nPoppy,{}\nInk,{}\n".format(*codes))
    assert "2 of 3 items" in load(photos, store, 5, card=spring).facts["Card"]
    write(spring, f"name,hex\nCherry,{codes[0]}\n")
    assert "card is not used" in load(photos, store, 1, card=spring).notes[0]
    autumn = load(photos, store, 9, card=spring)
    spring.unlink()
    load(photos, store, 10)
    assert names() == ["Cherry", None, None]
    undo(autumn.run_id, Settings(store=store))
    assert names() == ["Poppy", "Ink", None]
    assert table(store, "items")["card_delta_e"].max() < 2
    shutil.rmtree(store / "_private")
    repair(Settings(store=store))
    assert names() == ["Poppy", "Ink", None]
    load(photos, store, 11, card=write(spring, "name,hex\n"))
    assert names() == [None] * 3
