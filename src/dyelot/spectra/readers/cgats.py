"""CGATS.17 and ISO 28178, with Argyll's .ti3 and .sp and SpectraShop's pairs of band and value."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from dyelot.errors import InputError
from dyelot.spectra.grids import band_headings, check_bands
from dyelot.spectra.readers.block import Block, Record, Source, blocks_of, not_reflectance

Lines = Iterator[tuple[int, str]]

_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(#.*)|(\S+)')
_IDS = ("SAMPLE_ID", "SAMPLEID", "SAMPLE_ID1", "SAMPLE_NAME", "SAMPLENAME", "SAMPLE_LOC")
_KINDS = ("DEVICE_CLASS", "SPECTRUM_TYPE", "MEAS_TYPE", "QUANTITY", "MEASUREMENT_TYPE")
_LIGHT = re.compile("display|emis|ambient|radian|flash|energy|power", re.I)


def is_cgats(source: Source) -> bool:
    """Tell CGATS from a plain table: both are often saved as `.txt`."""
    return any(
        line.lstrip().startswith("BEGIN_DATA_FORMAT") for _, line in islice(source.lines(), 500)
    )


def _tokens(line: str) -> list[str]:
    if '"' not in line and "#" not in line:
        return line.split()
    return [bare or quoted for quoted, remark, bare in _TOKEN.findall(line) if not remark]


def _until(lines: Lines, end: str, source: Source, opened: int) -> Lines:
    for number, line in lines:
        if line.strip() == end:
            return
        yield number, line
    raise source.fault(opened, f"the file is cut short: there is no {end} after this line")


def read_cgats(source: Source) -> Iterator[Block]:
    """Read every table of the file that has spectra."""
    lines = source.lines()
    keys: dict[str, str] = {}
    fields: list[str] = []
    for number, line in lines:
        word, *rest = _tokens(line) or [""]
        if word == "BEGIN_DATA_FORMAT":
            names = _until(lines, "END_DATA_FORMAT", source, number)
            fields = [name.upper() for _, text in names for name in _tokens(text)]
        elif word == "BEGIN_DATA":
            yield from _table(
                source, keys, fields, _until(lines, "END_DATA", source, number), number
            )
            keys.pop("NUMBER_OF_SETS", None)
        elif word and rest:
            keys[word.upper()] = " ".join(rest)
            keys.setdefault("", word)
        elif word:
            keys.setdefault("", word)  # the first word of the file names its dialect


def _rows(source: Source, lines: Lines, width: int) -> Iterator[tuple[int, list[str]]]:
    """Yield records, which may run over several lines but always end with one."""
    row: list[str] = []
    began = 0
    for number, line in lines:
        cells = _tokens(line)
        if len(cells) != width and not row and not line.lstrip().startswith("#"):
            by_tab = [
                cell.strip().strip('"') for cell in line.strip().split("\t")
            ]  # bare names with spaces
            cells = by_tab if len(by_tab) == width else cells
        began = began if row else number
        if len(row) + len(cells) > width:
            raise source.fault(
                began, f"this record has {len(row or cells)} values for {width} fields"
            )
        row += cells
        if row and len(row) == width:
            yield began, row
            row = []
    if row:
        raise source.fault(began, f"this record has {len(row)} values for {width} fields")


def _table(
    source: Source, keys: dict[str, str], fields: list[str], lines: Lines, opened: int
) -> Iterator[Block]:
    bands = band_headings(fields)
    pairs = [i for i, name in enumerate(fields) if name == "SPECTRAL_NM"]
    if not bands and not pairs:
        for _ in lines:  # colours only, or a calibration curve
            pass
        return
    check_bands(len(bands or pairs), source.name)
    full_scale = _full_scale(source, keys, opened)
    grid = _true_grid(source, keys, list(bands.values()), opened)
    columns = list(bands) or [min(i + 1, len(fields) - 1) for i in pairs]
    naming = next((fields.index(name) for name in _IDS if name in fields), None)
    naming = _mapped_id(source, fields) if "sample_id" in source.settings.map else naming
    conditions = re.search(
        r"\bM[0-3]\b", " ".join(v for k, v in keys.items() if "MEASUREMENT" in k)
    )
    count = 0

    def records() -> Iterator[Record]:
        nonlocal count
        for line, row in _rows(source, lines, len(fields)):
            count += 1
            yield Record(
                f"{source.path.stem} {count}".removesuffix(" 1") if naming is None else row[naming],
                grid or tuple(source.numbers(line, [row[i] for i in pairs])),
                source.numbers(line, [row[i] for i in columns]),
                conditions and conditions[0],
            )

    yield from blocks_of(records(), full_scale)
    promised = keys.get("NUMBER_OF_SETS", "")
    if promised.isdecimal() and int(promised) != count:
        raise source.fault(
            opened, f"the header promises {int(promised):,} records, and {count:,} follow"
        )


def _mapped_id(source: Source, fields: list[str]) -> int:
    wanted = source.settings.map["sample_id"].upper()
    if wanted not in fields:
        raise InputError(
            f"{source.name} has no field {wanted}. Its first are {', '.join(fields[:8])}."
        )
    return fields.index(wanted)


def _full_scale(source: Source, keys: dict[str, str], opened: int) -> float | None:
    for key in _KINDS:
        if _LIGHT.search(keys.get(key, "")):
            raise not_reflectance(
                source.name, f"the emission of a lamp or display ({key} {keys[key]})"
            )
    if "SPECTRAL_NORM" not in keys:
        return 100.0 if keys.get("") == "CTI3" else None
    (norm,) = source.numbers(opened, [keys["SPECTRAL_NORM"]])
    if norm not in (1, 100):  # Argyll scales a lamp to its own peak
        raise not_reflectance(source.name, f"the emission of a lamp (SPECTRAL_NORM {norm:g})")
    return norm


def _true_grid(
    source: Source, keys: dict[str, str], labels: list[float], opened: int
) -> tuple[float, ...]:
    """Argyll rounds its labels to whole nanometres, and gives the exact range in the header."""
    if labels and {"SPECTRAL_START_NM", "SPECTRAL_END_NM"} <= keys.keys():
        first, last = source.numbers(opened, [keys["SPECTRAL_START_NM"], keys["SPECTRAL_END_NM"]])
        exact = np.linspace(first, last, len(labels))
        if np.abs(exact - labels).max() <= 1:
            return tuple(exact.tolist())
    return tuple(labels)
