"""The largest inputs that are promised, and those past a limit, under a cap on time."""

import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.inputs import blends, write_spectra
from benchmarks.measuring import DYELOT, run, show
from tests.curves import NM, wide

ENVI = (
    "ENVI\nsamples = {}\nlines = {}\nbands = 31\ndata type = 4\ninterleave = bip\nwavelength "
    "= {{{}}}\n"
)


def main(data: Path, scratch: Path) -> None:
    """Memory is that of the whole command, Prefect's server included."""
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 2, 0, 0, 0)
    (scratch / "bomb.png").write_bytes(
        b"\x89PNG\r\n\x1a\n\0\0\0\r"
        + header
        + struct.pack(">I", zlib.crc32(header))
        + b"\0\0\0\0IDAT"
    )
    with (scratch / "huge.jpg").open("wb") as file:
        file.truncate(600_000_000)
    for suffix in ("jpg", "png"):
        Image.new("RGB", (14_000, 14_000), "navy").save(
            scratch / f"large.{suffix}", compress_level=1
        )
    (scratch / "bands.csv").write_text(
        wide(np.ones((50, 10_001)), wavelengths=400 + np.arange(10_001) / 10)
    )
    for name, lines in (("cube", 4032), ("liar", 10**9)):
        (scratch / f"{name}.hdr").write_text(ENVI.format(4000, lines, ", ".join(map(str, NM))))
    (scratch / "liar.raw").write_bytes(bytes(100))
    with (scratch / "cube.raw").open("wb") as file:
        for block in blends(data, 4000 * 4032):
            block.tofile(file)
    write_spectra(data, 10_000_000, scratch / "many.csv")
    cases = {
        "a PNG that claims 400 megapixels": "bomb.png",
        "a photo of 600 MB": "huge.jpg",
        "a JPEG of 196 megapixels": "large.jpg",
        "a PNG of 196 megapixels": "large.png",
        "10,001 bands": "bands.csv",
        "a header that promises 500 TB": "liar.hdr",
        "ten million spectra": "many.csv",
        "a 2 GB cube": "cube.hdr",
    }
    rows = []
    for case, name in cases.items():
        job = (
            ["palette"]
            if name.endswith("g")
            else ["spectra", "--dataset", "d", "--store", scratch / f"store-{name}"]
        )
        cost = run("timeout", 600, DYELOT, *job, scratch / name, check=False)
        rows.append((case, cost.status, cost.seconds, cost.gigabytes))
    show(["Input", "exit status", "seconds", "GB"], rows)
