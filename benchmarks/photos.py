"""File to palette on one thread, beside decoding alone and other palette tools."""

from functools import partial
from pathlib import Path

import colour
import fast_colorthief
import numpy as np
from PIL import Image
from pylette import extract_colors

from benchmarks import peers
from benchmarks.measuring import race, show
from dyelot import extract_palette, extract_palettes
from tests.pictures import matrix_profile


def decode(path: str) -> None:
    """The floor: Pillow's own decoding, at an eighth of the size where the format allows."""
    with Image.open(path) as image:
        image.draft(None, (image.width // 8, image.height // 8))
        image.load()


RIVALS = {
    "dyelot": extract_palette,
    "decode": decode,
    "fast-colorthief": lambda path: fast_colorthief.get_palette(path, 6),
    "KMeans script": lambda path: peers.by_k_means(peers.centre_strip(path)),
}


def main(data: Path, scratch: Path) -> None:
    """Time real JPEGs of three sizes, then the large ones saved in other ways."""

    def photos(name: str) -> list[str]:
        return sorted(map(str, (data / "photos" / name / "images").iterdir()))

    large = [path for path in photos("full-size") if Image.open(path).size == (1800, 2400)]
    sets = {
        "1800x2400": large,
        "233x350": photos("hm")[::4],
        "224x224, many worn": photos("myntra")[::3],
    }
    wide = colour.RGB_COLOURSPACES["Adobe RGB (1998)"]
    adapted = colour.adaptation.matrix_chromatic_adaptation_VonKries(
        colour.xy_to_XYZ(wide.whitepoint), np.array([0.9642, 1, 0.8249])
    )
    profile = matrix_profile(adapted @ wide.matrix_RGB_to_XYZ, 2.2)
    forms = {
        "progressive.jpg": {"progressive": True},
        "profiled.jpg": {"icc_profile": profile},
        "png": {"compress_level": 3},
        "webp": {"method": 0},
        "avif": {"speed": 10},
    }
    for form, options in forms.items():
        for size in ("1800x2400", "233x350"):
            paths = sets[f"{size} {form.removesuffix('.jpg')}"] = []
            for n, source in enumerate(sets[size][: 4 if size == "1800x2400" else 60]):
                paths.append(str(scratch / f"{size}-{n}.{form}"))
                Image.open(source).save(paths[-1], **options)
    rows = []
    for name, paths in sets.items():
        times = race(RIVALS, paths, rounds=5 if len(rows) < 3 else 2)
        pylette = race(
            {"": lambda path: extract_colors(path, palette_size=6)}, paths[:4], rounds=1
        )[""]
        batch = race({"": partial(extract_palettes, workers=1)}, [paths], rounds=2)[""] / len(paths)
        ours = times["dyelot"]
        rows.append(
            (
                name,
                *times.values(),
                pylette,
                batch,
                ours / times["decode"],
                times["KMeans script"] / ours,
            )
        )
    ratios = ["to decode", "times as fast as the script"]
    show(["Photos (ms each)", *RIVALS, "Pylette", "dyelot, in a batch", *ratios], rows)
