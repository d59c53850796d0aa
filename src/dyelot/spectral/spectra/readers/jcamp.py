"""JCAMP-DX: `##LABEL=value` records, then pairs of x and y, or lines of an x and several y."""

import re
from collections.abc import Iterator

import numpy as np

from dyelot.errors import InputError
from dyelot.spectral.spectra.grids import check_bands
from dyelot.spectral.spectra.quantities import stated_in
from dyelot.spectral.spectra.readers.block import Block, Source

_DATA = ("XYDATA", "XYPOINTS", "PEAKTABLE")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]\d\d)?|\?")


def read_jcamp(source: Source) -> Iterator[Block]:
    """Read each block of the file that has data."""
    source.reading.dialect = "JCAMP-DX"
    source.reading.columns["id"] = "TITLE"
    labels: dict[str, str] = {}
    rows: list[list[float]] = []
    label = ""
    for number, line in source.lines():
        text = line.partition("$$")[0].strip()  # the rest is a comment
        if text.startswith("##"):
            name, _, value = text.partition("=")
            label = re.sub(r"[\W_]", "", name).upper()
            labels[label] = value.strip()
            if label == "END" and rows:
                yield _block(source, number, labels, rows)
                labels, rows = {}, []
        elif text and label in _DATA:
            rows.append(_row(source, number, text))
    if rows:
        raise InputError(f"{source.name} is cut short: its data have no ##END= after them")


def _row(source: Source, line: int, text: str) -> list[float]:
    if _NUMBER.sub("", text).strip(" \t,;"):
        raise source.fault(line, "compressed JCAMP-DX is not read. Export it as plain numbers.")
    return source.parse_numbers(
        line, [found.replace("?", "nan") for found in _NUMBER.findall(text)]
    )


def _block(source: Source, line: int, labels: dict[str, str], rows: list[list[float]]) -> Block:
    def number(label: str, default: str = "") -> float:
        if not labels.get(label, default):
            raise source.fault(line, f"this block of JCAMP-DX has no ##{label}=")
        return source.parse_numbers(line, [labels.get(label, default)])[0]

    stated = stated_in([f"YUNITS={labels.get('YUNITS', '')}"])
    source.expect_reflectance(stated)
    source.expect_wavelengths(labels.get("XUNITS", "nm"))
    if "++" in labels.get("XYDATA", ""):  # each line's x only checks the even grid
        values = np.array([y for row in rows for y in row[1:]])
        wavelengths = np.linspace(number("FIRSTX"), number("LASTX"), len(values))
    else:
        pairs = np.concatenate(rows)
        wavelengths, values = pairs[::2] * number("XFACTOR", "1"), pairs[1::2]
    check_bands(len(values), source.name)
    promised = number("NPOINTS", str(len(wavelengths)))
    if not promised == len(values) == len(wavelengths):
        raise source.fault(line, f"the header promises {promised:g} points, not {len(values)}")
    name = labels.get("TITLE") or source.path.stem
    values = values[None] * number("YFACTOR", "1")
    return Block(wavelengths, values, [name], 100.0 if stated.percent else None)
