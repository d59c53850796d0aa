"""Pictures and profiles made in code."""

import io
import struct

import numpy as np
from PIL import Image, ImageDraw

RED, BLUE, GREEN, NAVY = (200, 30, 40), (30, 70, 180), (30, 140, 60), (24, 34, 80)
SHIRT = [
    (70, 40),
    (130, 40),
    (180, 75),
    (162, 98),
    (145, 85),
    (145, 200),
    (55, 200),
    (55, 85),
    (38, 98),
    (20, 75),
]


def shirt(colour, backdrop="white", outline=None):
    picture = Image.new("RGB", (200, 240), backdrop)
    ImageDraw.Draw(picture).polygon(SHIRT, fill=colour, outline=outline)
    return picture


def saved(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def write_shirts(folder, **colours):
    folder.mkdir(parents=True, exist_ok=True)
    for name, colour in colours.items():
        shirt(colour).save(folder / f"{name}.png")
    return folder


def write_many(folder, count, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    for number, colour in enumerate(np.random.default_rng(seed).integers(0, 220, (count, 3))):
        shirt(tuple(colour.tolist())).save(folder / f"{number:05}.jpg")
    return folder


def matrix_profile(to_xyz_d50, gamma):
    """A minimal ICC v2 display profile, after ICC.1:2001-04."""

    def xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(v * 65536) for v in values))

    white = (0.9642, 1.0, 0.8249)
    curve = b"curv\0\0\0\0" + struct.pack(">IHH", 1, round(gamma * 256), 0)
    tags = {b"wtpt": xyz(white)}
    for letter, column in zip((b"r", b"g", b"b"), np.transpose(to_xyz_d50), strict=True):
        tags |= {letter + b"XYZ": xyz(column), letter + b"TRC": curve}
    table, body = struct.pack(">I", len(tags)), b""
    for name, content in tags.items():
        table += name + struct.pack(">II", 132 + 12 * len(tags) + len(body), len(content))
        body += content
    size = struct.pack(">I", 128 + len(table) + len(body))
    header = size + b"\0\0\0\0\x02\x10\0\0mntrRGB XYZ " + bytes(12) + b"acsp" + bytes(28)
    return (header + xyz(white)[8:]).ljust(128, b"\0") + table + body
