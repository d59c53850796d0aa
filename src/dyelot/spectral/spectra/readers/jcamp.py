"""Read spectra from JCAMP-DX files.

Each block of a file has `##LABEL=value` lines and then its data. The data are either pairs of x
(wavelength) and y (value), or lines that each hold one x and several y.
"""

import re
from collections.abc import Iterator

import numpy as np

from dyelot.errors import InputError
from dyelot.spectral.spectra.grids import check_band_count
from dyelot.spectral.spectra.quantities import find_stated_quantity
from dyelot.spectral.spectra.readers.block import Block, Source

_DATA_LABELS = ("XYDATA", "XYPOINTS", "PEAKTABLE")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]\d\d)?|\?")


def read_jcamp(source: Source) -> Iterator[Block]:
    """Read one spectrum from each block of a JCAMP-DX file that has data."""
    source.reading.dialect = "JCAMP-DX"
    source.reading.columns["id"] = "TITLE"
    labels: dict[str, str] = {}
    rows: list[list[float]] = []
    label = ""
    for line_number, line in source.lines():
        text = line.partition("$$")[0].strip()  # `$$` starts a comment
        if text.startswith("##"):
            name, _, value = text.partition("=")
            label = re.sub(r"[\W_]", "", name).upper()
            labels[label] = value.strip()
            if label == "END" and rows:
                yield _build_spectrum(source, line_number, labels, rows)
                labels, rows = {}, []
        elif text and label in _DATA_LABELS:
            rows.append(_parse_data_line(source, line_number, text))
    if rows:
        raise InputError(f"{source.name} is cut short: there is no ##END= line after its data")


def _parse_data_line(source: Source, line_number: int, text: str) -> list[float]:
    """Return the numbers on a line of JCAMP-DX data. A `?` marks a missing value, and gives NaN."""
    if _NUMBER.sub("", text).strip(" \t,;"):
        raise source.error_at(
            line_number,
            "dyelot cannot read compressed JCAMP-DX data. Export the file again with plain "
            "numbers.",
        )
    return source.parse_numbers(
        line_number, [token.replace("?", "nan") for token in _NUMBER.findall(text)]
    )


def _build_spectrum(
    source: Source, end_line: int, labels: dict[str, str], rows: list[list[float]]
) -> Block:
    """Return the spectrum of one JCAMP-DX block, from its labels and its lines of numbers.

    `end_line` is the line number of the block's `##END=`, for errors.
    """

    def numeric_label(label: str, default: str = "") -> float:
        """Return a label's value as a number. A label without a `default` is required."""
        if not labels.get(label, default):
            raise source.error_at(
                end_line,
                f"the JCAMP-DX block that ends here has no value for the required label ##{label}=",
            )
        return source.parse_numbers(end_line, [labels.get(label, default)])[0]

    stated = find_stated_quantity([f"YUNITS={labels.get('YUNITS', '')}"])
    source.expect_reflectance(stated)
    source.expect_wavelengths(labels.get("XUNITS", "nm"))
    if "++" in labels.get("XYDATA", ""):  # the grid is even, so each line's leading x is redundant
        values = np.array([y for row in rows for y in row[1:]])
        wavelengths = np.linspace(numeric_label("FIRSTX"), numeric_label("LASTX"), len(values))
    else:
        pairs = np.concatenate(rows)
        wavelengths, values = pairs[::2] * numeric_label("XFACTOR", "1"), pairs[1::2]
    check_band_count(len(values), source.name)
    declared = numeric_label("NPOINTS", str(len(wavelengths)))
    if not declared == len(values) == len(wavelengths):
        raise source.error_at(
            end_line,
            f"the header declares {declared:g} points, but the data have {len(values)} values "
            f"for {len(wavelengths)} wavelengths. Check for missing lines of data, or export the "
            "file again.",
        )
    name = labels.get("TITLE") or source.path.stem
    values = values[None] * numeric_label("YFACTOR", "1")
    return Block(wavelengths, values, [name], 100.0 if stated.percent else None)
