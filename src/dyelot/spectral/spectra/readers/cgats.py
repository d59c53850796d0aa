"""CGATS.17 and ISO 28178, with Argyll's .ti3 and .sp and SpectraShop's pairs of band and value."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectral.spectra.grids import band_families, band_headings, check_bands
from dyelot.spectral.spectra.quantities import (
    not_reflectance,
    quantity_at_end,
    quantity_of,
    require_reflectance,
)
from dyelot.spectral.spectra.readers.block import (
    BLOCK_VALUES,
    Block,
    Record,
    Source,
    records_to_blocks,
)
from dyelot.spectral.spectra.readers.ids import JUDGED_ROWS, is_counter

Lines = Iterator[tuple[int, str]]

_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(#.*)|(\S+)')
_IDS = ("SAMPLE_ID", "SAMPLEID", "SAMPLE_ID1", "SAMPLE_NAME", "SAMPLENAME", "SAMPLE_LOC")
_KINDS = ("DEVICE_CLASS", "SPECTRUM_TYPE", "MEAS_TYPE", "QUANTITY", "MEASUREMENT_TYPE")
_LIGHT = re.compile("display|emis|ambient|radian|flash|energy|power", re.I)
_NO_NAME = r"^\W*$|^\d?[A-Z]{1,2}\d{1,2}$"  # a blank, or a patch's place on a chart
_CHART_FIELDS = {"SAMPLE_LOC", "LEFT", "TOP"}
_DIALECT = ""  # the key under which the file's first word is kept
_HEADER_LINES = 500  # how far down BEGIN_DATA_FORMAT is looked for
_LISTED = 8  # fields that a message names


def is_cgats(source: Source) -> bool:
    """Tell CGATS from a plain table: both are often saved as `.txt`."""
    header = islice(source.lines(), _HEADER_LINES)
    return any(line.lstrip().startswith("BEGIN_DATA_FORMAT") for _, line in header)


def _tokens(line: str) -> list[str]:
    if '"' not in line and "#" not in line:
        return line.split()
    return [bare or quoted for quoted, remark, bare in _TOKEN.findall(line) if not remark]


def _tab_cells(line: str) -> list[str]:
    """Split a line whose names hold spaces, but are not quoted."""
    return [cell.strip().strip('"') for cell in line.strip().split("\t")]


def _until(lines: Lines, end: str, source: Source, opened: int) -> Lines:
    for number, line in lines:
        if line.strip() == end:
            return
        yield number, line
    raise source.fault(opened, f"the file is cut short: there is no {end} after this line")


def read_cgats(source: Source) -> Iterator[Block]:
    """Read every table of the file that has spectra."""
    source.reading.dialect = "CGATS"
    lines = source.lines()
    keys: dict[str, str] = {}
    fields: list[str] = []
    for number, line in lines:
        tokens = _tokens(line)
        if not tokens:
            continue
        word, *rest = tokens
        if word == "BEGIN_DATA_FORMAT":
            names = _until(lines, "END_DATA_FORMAT", source, number)
            fields = [name.upper() for _, text in names for name in _tokens(text)]
        elif word == "BEGIN_DATA":
            data = _until(lines, "END_DATA", source, number)
            yield from _table(source, keys, fields, data, number)
            keys.pop("NUMBER_OF_SETS", None)
        elif word:
            if rest:
                keys[word.upper()] = " ".join(rest)
            keys.setdefault(_DIALECT, word)


def _rows(source: Source, lines: Lines, width: int) -> Iterator[tuple[int, list[str]]]:
    """Yield records, which may run over several lines but always end with one."""
    row: list[str] = []
    began = 0
    for number, line in lines:
        cells = _tokens(line)
        if not row:
            began = number
            if len(cells) != width and not line.lstrip().startswith("#"):
                by_tab = _tab_cells(line)
                if len(by_tab) == width:
                    cells = by_tab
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


def _plain_records(
    lines: list[tuple[int, str]], width: int, bands: list[int]
) -> tuple[NDArray[np.void], NDArray[np.float32]] | None:
    """Read at once lines that are each a record, with plain numbers. For others, return None."""
    texts = [text for _, text in lines if not text.isspace()]
    if not texts or any("#" in text or '""' in text for text in texts):
        return None
    kinds = dict.fromkeys(range(width), "O") | dict.fromkeys(bands, "f4")
    record = np.dtype([(str(place), kind) for place, kind in kinds.items()])
    try:
        cells = np.loadtxt(texts, record, comments=None, quotechar='"', ndmin=1)
    except ValueError:
        return None
    values = np.column_stack([cells[str(place)] for place in bands])
    return None if np.isinf(values).any() else (cells, values)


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
    prefix = next(iter(band_families(fields)), "")
    require_reflectance(source.name, quantity_at_end(prefix), prefix)
    full_scale = _full_scale(source, keys, opened)
    if full_scale is None and any(name.startswith("SPECTRAL_PCT") for name in fields):
        full_scale = 100.0
    grid = _true_grid(source, keys, list(bands.values()), opened)
    # In a pair, the value follows its wavelength.
    columns = list(bands) or [min(i + 1, len(fields) - 1) for i in pairs]
    first = list(islice(_rows(source, lines, len(fields)), JUDGED_ROWS))
    id_field = _id_field(source, fields, [row for _, row in first])
    source.reading.columns["id"] = "the file's name" if id_field is None else fields[id_field]
    condition = _condition(keys)
    count = 0

    def records(rows: Iterable[tuple[int, list[str]]]) -> Iterator[Record]:
        nonlocal count
        for line, row in rows:
            count += 1
            name = _numbered(source, count) if id_field is None else row[id_field]
            wavelengths = grid or tuple(source.parse_numbers(line, [row[i] for i in pairs]))
            values = source.parse_numbers(line, [row[i] for i in columns])
            yield Record(name, wavelengths, values, condition)

    yield from records_to_blocks(records(first), full_scale)
    while some := list(islice(lines, BLOCK_VALUES // len(fields) + 1)):
        plain = _plain_records(some, len(fields), columns) if bands else None
        if plain is None or id_field is None or id_field in columns:
            rest = _rows(source, chain(some, lines), len(fields))
            yield from records_to_blocks(records(rest), full_scale)
        else:
            cells, values = plain
            count += len(values)
            yield Block(
                grid, values, cells[str(id_field)].tolist(), full_scale, condition=condition
            )
    promised = keys.get("NUMBER_OF_SETS", "")
    if promised.isdecimal() and int(promised) != count:
        raise source.fault(
            opened, f"the header promises {int(promised):,} records, and {count:,} follow"
        )


def _numbered(source: Source, number: int) -> str:
    """Name a record that has no id after its file."""
    return source.path.stem if number == 1 else f"{source.path.stem} {number}"


def _condition(keys: dict[str, str]) -> str | None:
    described = " ".join(value for key, value in keys.items() if "MEASUREMENT" in key)
    found = re.search(r"\bM[0-3]\b", described)
    return found[0] if found else None


def _usual_id_field(fields: list[str], first: list[list[str]]) -> int | None:
    """Return the first field of ids, unless that only counts the records and another names them."""
    places = [fields.index(name) for name in _IDS if name in fields]
    if not places or not is_counter(pl.Series([row[places[0]] for row in first], dtype=pl.String)):
        return next(iter(places), None)
    if _CHART_FIELDS.intersection(fields):  # a chart's patches are known by their numbers
        return places[0]
    for place in places[1:]:
        names = pl.Series([row[place] for row in first])
        if "NAME" in fields[place] and not names.str.contains(_NO_NAME).any():
            return place
    return places[0]


def _id_field(source: Source, fields: list[str], first: list[list[str]]) -> int | None:
    if "sample_id" not in source.settings.map:
        return _usual_id_field(fields, first)
    wanted = source.settings.map["sample_id"].upper()
    if wanted not in fields:
        raise InputError(
            f"{source.name} has no field {wanted}. Its first are {', '.join(fields[:_LISTED])}."
        )
    return fields.index(wanted)


def _full_scale(source: Source, keys: dict[str, str], opened: int) -> float | None:
    for key in _KINDS:
        if _LIGHT.search(keys.get(key, "")):
            raise not_reflectance(
                source.name, f"the emission of a lamp or display ({key} {keys[key]})"
            )
        require_reflectance(source.name, quantity_of(keys.get(key, "")), f"{key} {keys.get(key)}")
    if "SPECTRAL_NORM" not in keys:
        return 100.0 if keys.get(_DIALECT) == "CTI3" else None
    (norm,) = source.parse_numbers(opened, [keys["SPECTRAL_NORM"]])
    if norm not in (1, 100):  # Argyll scales a lamp to its own peak
        raise not_reflectance(source.name, f"the emission of a lamp (SPECTRAL_NORM {norm:g})")
    return norm


def _true_grid(
    source: Source, keys: dict[str, str], labels: list[float], opened: int
) -> tuple[float, ...]:
    """Argyll rounds its labels to whole nanometres, and gives the exact range in the header."""
    if labels and {"SPECTRAL_START_NM", "SPECTRAL_END_NM"} <= keys.keys():
        first, last = source.parse_numbers(
            opened, [keys["SPECTRAL_START_NM"], keys["SPECTRAL_END_NM"]]
        )
        exact = np.linspace(first, last, len(labels))
        if np.abs(exact - labels).max() <= 1:
            return tuple(exact.tolist())
    return tuple(labels)
