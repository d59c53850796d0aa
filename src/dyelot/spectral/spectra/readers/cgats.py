"""Read spectra from CGATS.17 (ISO 28178) text files.

This covers Argyll's `.ti3` and `.sp` files, and SpectraShop's files, whose records hold pairs of
wavelength and value. A CGATS file has header keywords, a list of field names after
BEGIN_DATA_FORMAT, and records after BEGIN_DATA.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectral.spectra.grids import check_band_count, find_band_headings, group_band_headings
from dyelot.spectral.spectra.quantities import (
    not_reflectance_error,
    parse_quantity,
    parse_trailing_quantity,
    require_reflectance,
)
from dyelot.spectral.spectra.readers.block import (
    VALUES_PER_BLOCK,
    Block,
    Source,
    Spectrum,
    spectra_to_blocks,
)
from dyelot.spectral.spectra.readers.ids import PREVIEW_ROWS, is_row_counter

NumberedLines = Iterator[tuple[int, str]]

_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(#.*)|(\S+)')  # quoted text, a comment or a bare word
_ID_FIELDS = ("SAMPLE_ID", "SAMPLEID", "SAMPLE_ID1", "SAMPLE_NAME", "SAMPLENAME", "SAMPLE_LOC")
_QUANTITY_KEYWORDS = ("DEVICE_CLASS", "SPECTRUM_TYPE", "MEAS_TYPE", "QUANTITY", "MEASUREMENT_TYPE")
_EMISSION_WORDS = re.compile("display|emis|ambient|radian|flash|energy|power", re.I)
_PLACEHOLDER_NAME = r"^\W*$|^\d?[A-Z]{1,2}\d{1,2}$"  # a blank, or a chart position such as B12
_CHART_FIELDS = {"SAMPLE_LOC", "LEFT", "TOP"}
_FILE_TYPE_KEY = ""  # the key that stores the file's first word, such as CTI3, among the keywords
_MAX_HEADER_LINES = 500  # lines that are searched for BEGIN_DATA_FORMAT
_MAX_FIELDS_IN_MESSAGE = 8


def is_cgats(source: Source) -> bool:
    """Return whether a text file is CGATS, which like a plain table is often saved as `.txt`."""
    header = islice(source.lines(), _MAX_HEADER_LINES)
    return any(line.lstrip().startswith("BEGIN_DATA_FORMAT") for _, line in header)


def _tokenise(line: str) -> list[str]:
    """Split a line at whitespace, keeping quoted text together and dropping any `#` comment."""
    if '"' not in line and "#" not in line:
        return line.split()
    return [bare or quoted for quoted, comment, bare in _TOKEN.findall(line) if not comment]


def _split_on_tabs(line: str) -> list[str]:
    """Split a line at tabs only, for files whose sample names have spaces but no quotes."""
    return [cell.strip().strip('"') for cell in line.strip().split("\t")]


def _lines_until(
    lines: NumberedLines, end_marker: str, source: Source, begin_line: int
) -> NumberedLines:
    """Yield the lines before `end_marker`. If it is missing, the error names `begin_line`."""
    for line_number, line in lines:
        if line.strip() == end_marker:
            return
        yield line_number, line
    raise source.error_at(
        begin_line, f"the file is cut short: there is no {end_marker} after this line"
    )


def read_cgats(source: Source) -> Iterator[Block]:
    """Read the spectra in every data table of a CGATS file."""
    source.reading.dialect = "CGATS"
    lines = source.lines()
    keywords: dict[str, str] = {}
    fields: list[str] = []
    for line_number, line in lines:
        tokens = _tokenise(line)
        if not tokens:
            continue
        keyword, *values = tokens
        if keyword == "BEGIN_DATA_FORMAT":
            format_lines = _lines_until(lines, "END_DATA_FORMAT", source, line_number)
            fields = [name.upper() for _, text in format_lines for name in _tokenise(text)]
        elif keyword == "BEGIN_DATA":
            data_lines = _lines_until(lines, "END_DATA", source, line_number)
            yield from _read_data_table(source, keywords, fields, data_lines, line_number)
            keywords.pop("NUMBER_OF_SETS", None)
        elif keyword:
            if values:
                keywords[keyword.upper()] = " ".join(values)
            keywords.setdefault(_FILE_TYPE_KEY, keyword)


def _split_records(
    source: Source, lines: NumberedLines, field_count: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record (a sample's data) as (the number of its first line, its cells).

    A record must have `field_count` cells. It may span several lines, but it must end at the end of
    a line.
    """
    row: list[str] = []
    first_line = 0
    for line_number, line in lines:
        cells = _tokenise(line)
        if not row:
            first_line = line_number
            if len(cells) != field_count and not line.lstrip().startswith("#"):
                tab_cells = _split_on_tabs(line)
                if len(tab_cells) == field_count:
                    cells = tab_cells
        if len(row) + len(cells) > field_count:
            raise source.error_at(
                first_line,
                f"this sample has {len(row or cells)} values, but the header lists {field_count} "
                "fields. Check for a missing value, or a name with spaces that needs quotes.",
            )
        row += cells
        if row and len(row) == field_count:
            yield first_line, row
            row = []
    if row:
        raise source.error_at(
            first_line,
            f"this sample has {len(row)} values, but the header lists {field_count} fields. "
            "Check for a missing value.",
        )


def _parse_records_fast(
    lines: list[tuple[int, str]], field_count: int, band_columns: list[int]
) -> tuple[NDArray[np.void], NDArray[np.float32]] | None:
    """Parse many lines at once with NumPy, or return None if they need the general parser.

    Each line must be one whole record (a sample's data) with plain numbers. The result is a
    structured array of all cells, with fields named by column index, and the band values with shape
    (records, bands).
    """
    texts = [text for _, text in lines if not text.isspace()]
    if not texts or any("#" in text or '""' in text for text in texts):
        return None
    dtypes = dict.fromkeys(range(field_count), "O") | dict.fromkeys(band_columns, "f4")
    record_dtype = np.dtype([(str(column), dtype) for column, dtype in dtypes.items()])
    try:
        cells = np.loadtxt(texts, record_dtype, comments=None, quotechar='"', ndmin=1)
    except ValueError:
        return None
    values = np.column_stack([cells[str(column)] for column in band_columns])
    return None if np.isinf(values).any() else (cells, values)


def _read_data_table(
    source: Source,
    keywords: dict[str, str],
    fields: list[str],
    lines: NumberedLines,
    begin_line: int,
) -> Iterator[Block]:
    """Yield the spectra in the `lines` between BEGIN_DATA and END_DATA.

    Wavelengths are either in the field names, or in SPECTRAL_NM fields that are each followed by a
    value. The first records (rows of data) decide which field holds the ids, and later records use
    the fast parser where possible. `begin_line` is the line number of BEGIN_DATA, for errors.
    """
    bands = find_band_headings(fields)
    wavelength_columns = [i for i, name in enumerate(fields) if name == "SPECTRAL_NM"]
    if not bands and not wavelength_columns:
        for _ in lines:  # skip a table of colour values only, or a calibration curve
            pass
        return
    check_band_count(len(bands or wavelength_columns), source.name)
    prefix = next(iter(group_band_headings(fields)), "")
    require_reflectance(source.name, parse_trailing_quantity(prefix), prefix)
    full_scale = _full_scale(source, keywords, begin_line)
    if full_scale is None and any(name.startswith("SPECTRAL_PCT") for name in fields):
        full_scale = 100.0
    grid = _exact_wavelengths(source, keywords, list(bands.values()), begin_line)
    value_columns = list(bands) or [min(i + 1, len(fields) - 1) for i in wavelength_columns]
    first_records = list(islice(_split_records(source, lines, len(fields)), PREVIEW_ROWS))
    id_column = _choose_id_column(source, fields, [row for _, row in first_records])
    source.reading.columns["id"] = "the file's name" if id_column is None else fields[id_column]
    condition = _measurement_condition(keywords)
    count = 0

    def parse_records(rows: Iterable[tuple[int, list[str]]]) -> Iterator[Spectrum]:
        """Convert (line number, cells) pairs to spectra, and add 1 to `count` for each."""
        nonlocal count
        for line_number, row in rows:
            count += 1
            name = _id_from_file_name(source, count) if id_column is None else row[id_column]
            wavelengths = grid or tuple(
                source.parse_numbers(line_number, [row[i] for i in wavelength_columns])
            )
            values = source.parse_numbers(line_number, [row[i] for i in value_columns])
            yield Spectrum(name, wavelengths, values, condition)

    yield from spectra_to_blocks(parse_records(first_records), full_scale)
    while chunk := list(islice(lines, VALUES_PER_BLOCK // len(fields) + 1)):
        parsed = _parse_records_fast(chunk, len(fields), value_columns) if bands else None
        if parsed is None or id_column is None or id_column in value_columns:
            remaining = _split_records(source, chain(chunk, lines), len(fields))
            yield from spectra_to_blocks(parse_records(remaining), full_scale)
        else:
            cells, values = parsed
            count += len(values)
            yield Block(
                grid, values, cells[str(id_column)].tolist(), full_scale, condition=condition
            )
    declared = keywords.get("NUMBER_OF_SETS", "")
    if declared.isdecimal() and int(declared) != count:
        raise source.error_at(
            begin_line,
            f"the header declares {int(declared):,} samples (NUMBER_OF_SETS), but the table "
            f"has {count:,}. Check for missing or extra rows, or correct NUMBER_OF_SETS.",
        )


def _id_from_file_name(source: Source, record_number: int) -> str:
    """Return an id for a file's nth spectrum, if it has none: `scan`, `scan 2`... for `scan.sp`."""
    return source.path.stem if record_number == 1 else f"{source.path.stem} {record_number}"


def _measurement_condition(keywords: dict[str, str]) -> str | None:
    """Return the measurement condition, M0 to M3, if a MEASUREMENT keyword in the header has it."""
    description = " ".join(value for key, value in keywords.items() if "MEASUREMENT" in key)
    match = re.search(r"\bM[0-3]\b", description)
    return match[0] if match else None


def _default_id_column(fields: list[str], first_rows: list[list[str]]) -> int | None:
    """Return the index of the field that holds the ids, or None if the table has no id field.

    The first of `_ID_FIELDS` that the table has is normally used. If that field only numbers the
    rows, a field that gives every row a real name is used instead, except in a colour chart.
    """
    candidates = [fields.index(name) for name in _ID_FIELDS if name in fields]
    if not candidates or not is_row_counter(
        pl.Series([row[candidates[0]] for row in first_rows], dtype=pl.String)
    ):
        return next(iter(candidates), None)
    if _CHART_FIELDS.intersection(fields):  # the patches of a colour chart are known by number
        return candidates[0]
    for column in candidates[1:]:
        names = pl.Series([row[column] for row in first_rows])
        if "NAME" in fields[column] and not names.str.contains(_PLACEHOLDER_NAME).any():
            return column
    return candidates[0]


def _choose_id_column(source: Source, fields: list[str], first_rows: list[list[str]]) -> int | None:
    """Return the index of the id field: the one named by `--map sample_id`, or else the default."""
    if "sample_id" not in source.settings.map:
        return _default_id_column(fields, first_rows)
    mapped_field = source.settings.map["sample_id"].upper()
    if mapped_field not in fields:
        first_fields = ", ".join(fields[:_MAX_FIELDS_IN_MESSAGE])
        raise InputError(
            f"{source.name} has no field {mapped_field}, which --map sample_id names. Its "
            f"first fields are {first_fields}."
        )
    return fields.index(mapped_field)


def _full_scale(source: Source, keywords: dict[str, str], begin_line: int) -> float | None:
    """Return the value that means 100% reflectance, or None if the CGATS header does not state it.

    Raises `InputError` if the header shows that the data are emission or another quantity.
    """
    for key in _QUANTITY_KEYWORDS:
        if _EMISSION_WORDS.search(keywords.get(key, "")):
            raise not_reflectance_error(
                source.name, f"the emission of a lamp or display ({key} {keywords[key]})"
            )
        require_reflectance(
            source.name, parse_quantity(keywords.get(key, "")), f"{key} {keywords.get(key)}"
        )
    if "SPECTRAL_NORM" not in keywords:
        return 100.0 if keywords.get(_FILE_TYPE_KEY) == "CTI3" else None
    (norm,) = source.parse_numbers(begin_line, [keywords["SPECTRAL_NORM"]])
    if norm not in (1, 100):  # Argyll normalises a lamp's spectrum to its peak value
        raise not_reflectance_error(source.name, f"the emission of a lamp (SPECTRAL_NORM {norm:g})")
    return norm


def _exact_wavelengths(
    source: Source, keywords: dict[str, str], field_wavelengths: list[float], begin_line: int
) -> tuple[float, ...]:
    """Return the wavelengths from the header's exact range, or else those in the field names.

    Argyll rounds the wavelengths in its field names to whole nanometres. The header's range is used
    only if it agrees with every field name to within 1 nm.
    """
    if field_wavelengths and {"SPECTRAL_START_NM", "SPECTRAL_END_NM"} <= keywords.keys():
        first, last = source.parse_numbers(
            begin_line, [keywords["SPECTRAL_START_NM"], keywords["SPECTRAL_END_NM"]]
        )
        exact = np.linspace(first, last, len(field_wavelengths))
        if np.abs(exact - field_wavelengths).max() <= 1:
            return tuple(exact.tolist())
    return tuple(field_wavelengths)
