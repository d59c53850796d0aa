"""Each reader on a large file, beside the least that could read it."""

import uuid
import xml.etree.ElementTree as ET
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import scipy.io
import tifffile
from spectral.io import envi

from benchmarks.inputs import blends, write_spectra
from benchmarks.measuring import race, show
from tests.curves import NM, lines
from tests.sources import read_listing_file, spectra_of

Floors = dict[str, Callable[[Path], object]]


def _listings(folder: Path, count: int) -> Floors:
    n = pl.int_range(count)
    rows = pl.select(
        item_id=pl.format("I{}", n // 3),
        sku=pl.format("S{}", n),
        image=pl.format("photos/{}.jpg", n // 3),
        title=pl.format("Style {}", n // 12),
    )
    floors: Floors = {}
    for suffix, form in {
        "csv": "csv",
        "parquet": "parquet",
        "jsonl": "ndjson",
        "xlsx": "excel",
    }.items():
        getattr(rows, f"write_{form}")(folder / f"listing.{suffix}")
        floors[f"listing.{suffix}"] = getattr(pl, f"read_{form}")
    return floors


def _spectra(data: Path, folder: Path, count: int) -> Floors:
    spectra = next(blends(data, count)).round(4)
    rows = [" ".join(f"{v:g}" for v in row) for row in spectra.tolist()]
    write_spectra(data, count, folder / "wide.csv")
    pl.read_csv(folder / "wide.csv").unpivot(index="id", variable_name="wavelength").write_csv(
        folder / "long.csv"
    )
    header = (
        "CGATS.17\nBEGIN_DATA_FORMAT\nSAMPLE_ID "
        f"{lines([[f'SPECTRAL_{nm}' for nm in NM]], ' ')}END_DATA_FORMAT\nBEGIN_DATA\n"
    )
    (folder / "a.cgats").write_text(header + lines(enumerate(rows), " ") + "END_DATA\n")
    record = (
        "[STANDARD_DATA]\nSTD_NAME={}\nSTD_REFLPOINTS=31\nSTD_REFLINTERVAL=10\n"
        "STD_REFLLOW=400\nSTD_R={}\n"
    )
    (folder / "a.qtx").write_text(
        "".join(record.format(n, row.replace(" ", ",")) for n, row in enumerate(rows))
    )
    spectrum = '<ReflectanceSpectrum StartWL="400" Increment="10">{}</ReflectanceSpectrum>'
    element = '<Object Name="{}">' + spectrum + "</Object>"
    (folder / "a.cxf").write_text(
        f"<CxF>{''.join(element.format(*pair) for pair in enumerate(rows))}</CxF>"
    )
    scipy.io.savemat(folder / "a.mat", {"spectra": spectra, "wavelength": NM})
    np.savez(folder / "a.npz", spectra=spectra, wavelength=NM)
    envi.save_image(
        str(folder / "a.hdr"),
        spectra.reshape(100, -1, 31),
        interleave="bil",
        metadata={"wavelength": NM.tolist()},
    )
    tifffile.imwrite(folder / "a.tif", spectra.T.reshape(31, 100, -1), photometric="minisblack")
    return {
        "wide.csv": pl.read_csv,
        "long.csv": lambda path: pl.read_csv(path).pivot("wavelength", index="id"),
        "a.cgats": lambda path: np.loadtxt(path, skiprows=5, comments="END"),
        "a.qtx": lambda path: np.loadtxt(
            (line[6:] for line in path.open() if line.startswith("STD_R=")), delimiter=","
        ),
        "a.cxf": lambda path: np.loadtxt(
            e.text or "" for e in ET.parse(path).iter("ReflectanceSpectrum")
        ),
        "a.mat": scipy.io.loadmat,
        "a.npz": lambda path: dict(np.load(path)),
        "a.hdr": lambda path: envi.open(path).load(),
        "a.tif": tifffile.imread,
    }


def main(data: Path, scratch: Path) -> None:
    """dyelot's time includes its checks, grouping into items, and staging spectra on the disk."""

    def ours(path: Path) -> object:
        if path.stem == "listing":
            return read_listing_file(path)
        return spectra_of(path, lambda: scratch / uuid.uuid4().hex, wavelengths=NM.tolist())

    floors = _listings(scratch, 100_000) | _spectra(data, scratch, 50_000)
    times = {
        name: race({"dyelot": ours, "floor": floor}, [scratch / name], rounds=2)
        for name, floor in floors.items()
    }
    show(
        ["100,000 lines or 50,000 spectra", "dyelot ms", "bare read ms"],
        ((name, *found.values()) for name, found in times.items()),
    )
