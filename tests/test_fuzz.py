"""Damage our own fixtures at random: every outcome is a result or a clear error.

Set FUZZ to the number of mutants of each, for a longer run.
"""

import io
import os
import random
from contextlib import suppress

import numpy as np
import pytest

from dyelot import DyelotError, extract_palette
from tests.curves import NM, read
from tests.pictures import RED, saved, shirt
from tests.products.catalogues.test_exports import EXPORTS
from tests.retail.sales.test_load import SHOPIFY
from tests.sources import listing_of, sales_of
from tests.spectral.spectra.test_readers import SPECTRA, TEXT_FILES

MUTANTS = int(os.environ.get("FUZZ", "12"))
TOKENS = [
    b",",
    b";",
    b'"',
    b"\n",
    b"\r",
    b"\t",
    b" ",
    b"\0",
    b"\xff",
    b"-",
    b"nan",
    b"1e999",
    b"0",
    b"99999999999999999999",
    b"<",
    b"=",
    b"{",
    b"|",
    "€²".encode(),
]
HEADER = (
    "ENVI\nsamples = 3\nlines = 2\nbands = 31\ndata type = 4\ninterleave = bip\nwavelength = "
    f"{{{', '.join(map(str, NM))}}}\n"
)
np.savez(ARRAYS := io.BytesIO(), spectra=SPECTRA, wavelengths=NM)


def listing(path):
    return listing_of(path).items.height


def sales(path):
    return sales_of(path, "Europe/Amsterdam").lines.height


SEEDS = {
    **{name: (text.encode(), read) for name, text in (TEXT_FILES | {"cube.hdr": HEADER}).items()},
    **{name: (text.encode(), listing) for name, text in EXPORTS.items()},
    "arrays.npz": (ARRAYS.getvalue(), read),
    "items.csv": (
        b"id,sku,image,launched\n1,a,a.jpg,13/01/2024\n2,b,b.jpg|c.jpg,2/2/2024\n",
        listing,
    ),
    "items.jsonl": (
        b'{"id": 1, "image": ["a.jpg"], "title": "x"}\n{"id": "2", "image": null}\n',
        listing,
    ),
    "orders.csv": (SHOPIFY.format("").encode(), sales),
    "till.csv": (
        "Datum;SKU;Menge;Preis\n13.01.24 10:00;1;2;1.234,50 €\n14.01.24;2;-1;0,50 €\n".encode(),
        sales,
    ),
    **{
        f"photo.{kind}": (saved(shirt(RED).reduce(4), kind), extract_palette)
        for kind in ("jpeg", "png", "webp", "gif", "tiff")
    },
}


def mutant(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = int(len(content) * rng.random() ** 2)  # mostly near the header
        stop = start + rng.choice([0, 1, 1, 4, 40, 10**6])
        content = (
            content[:start]
            + rng.choice([b"", rng.choice(TOKENS), content[start : start + 60] * 2])
            + content[stop:]
        )
    return content


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_file_gives_a_result_or_a_clear_error(tmp_path, name):
    (content, reader), path = SEEDS[name], tmp_path / name
    if name == "cube.hdr":
        SPECTRA.tofile(tmp_path / "cube.raw")
    path.write_bytes(content)
    assert reader(path)
    for seed in range(MUTANTS):
        path.write_bytes(mutant(content, random.Random(f"{name} {seed}")))
        with suppress(DyelotError):
            reader(path)
