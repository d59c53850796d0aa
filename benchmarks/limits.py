"""The largest inputs that are promised, and those past a limit, under a cap on time."""

import gzip
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import xlsxwriter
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
    for case, path in vast_tables(scratch).items():
        cost = run("timeout", 600, DYELOT, "sales", path, "--store", scratch / "store", check=False)
        rows.append((case, cost.status, cost.seconds, cost.gigabytes))
    show(["Input", "exit status", "seconds", "GB"], rows)


def vast_tables(scratch: Path) -> dict[str, Path]:
    """Write small files that would fill the memory or the disk if they were read."""
    with xlsxwriter.Workbook(scratch / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["date", "sku"])
        sheet.write("XFD1048576", "x")
    with xlsxwriter.Workbook(scratch / "shared.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x" * 32_000] * 200_000)
    with (
        zipfile.ZipFile(scratch / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as book,
        book.open("xl/worksheets/sheet1.xml", "w") as part,
    ):
        for _ in range(1500):
            part.write(b" " * 10**6)
    lines = gzip.compress(b"2024-01-01,TEE,1\n" * 10**6)
    (scratch / "lines.csv.gz").write_bytes(gzip.compress(b"date,sku,quantity\n") + lines * 1000)
    (scratch / "zeros.csv.gz").write_bytes(gzip.compress(bytes(10**7)) * 2000)
    (scratch / "keys.jsonl").write_text("".join(f'{{"k{i}": 1}}\n' for i in range(100_000)))
    (scratch / "empty.json.gz").write_bytes(gzip.compress(b"[" + b"{}," * 50_000_000 + b"{}]"))
    return {
        "a workbook with a cell at XFD1048576": scratch / "stray.xlsx",
        "a workbook that repeats one text to 6 GB": scratch / "shared.xlsx",
        "a workbook that unpacks to 1.5 GB": scratch / "packed.xlsx",
        "a gzip of a billion lines": scratch / "lines.csv.gz",
        "a gzip of 20 GB of zeros": scratch / "zeros.csv.gz",
        "JSON Lines with 100,000 different fields": scratch / "keys.jsonl",
        "gzipped JSON of 50 million objects": scratch / "empty.json.gz",
    }
