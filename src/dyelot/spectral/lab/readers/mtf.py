"""Treepoint QTEX's printed report: a standard, then its batches, each with a block of percent."""

import re
from collections.abc import Iterator

from dyelot.spectral.lab.conditions import stated
from dyelot.spectral.lab.samples import Sample, Samples, gathered
from dyelot.spectral.spectra.readers.block import Source, even_grid

Lines = Iterator[tuple[int, str]]
_VALUE = re.compile(r"-?\d{1,3}\.\d{3}")  # they may run together: 32.19039.240
_ROWS = {"300": (4, 4), "400": (10, 10), "500": (10, 10), "600": (10, 10), "700": (1, 10)}
"""The fewest and most values in each. The first has only 360 to 390 nm."""
_FIRST_NM, _STEP_NM = 360, 10
_FIELD = re.compile(r"\s*(Name|Status)\s*:(.*)")
_BATCH = re.compile(r"\s*\d+/\d+\s")


def read_mtf(source: Source) -> Iterator[Samples]:
    """A batch belongs to the standard above it: the report spells their names differently."""
    source.reading.dialect = "Treepoint QTEX's MTF"
    samples: list[Sample] = []
    fields: dict[str, str] = {}
    batch, began, ids, is_summed = None, 0, slice(0), False
    lines = source.lines()
    number = 1
    for number, line in lines:
        if line.lstrip().startswith("Reference"):
            fields, batch, began = {}, None, number
        elif found := _FIELD.match(line):
            fields[found[1]] = found[2].strip()
            if found[1] == "Status" and "/transm" in found[2].lower():
                raise source.fault(number, "this is transmittance, not reflectance")
        elif line.lstrip().startswith("No.") and "ID" in line:
            ids = slice(line.index("ID"), line.find("Name"))
        elif _BATCH.match(line):
            batch, began = line[ids].strip(), number
        elif line.split()[:1] == ["nm"]:
            if not began or not fields.get("Name") or batch == "":
                raise source.fault(
                    number, "this curve has no standard's name or batch's ID above it"
                )
            percent = _curve(source, lines, number)
            grid = even_grid(_FIRST_NM, _STEP_NM, len(percent))
            specular = None if batch else stated("specular", fields.get("Status", ""))
            samples.append(Sample(began, fields["Name"], batch, grid, percent, specular))
            began, is_summed = 0, False
        elif line.split()[:1] == ["300"]:
            raise source.fault(number, "this curve has lost its heading")
        elif "Total summary" in line:
            is_summed = not began
    if not is_summed:
        raise source.fault(number, "the report is cut short: no Total summary follows its curves")
    return gathered(source, samples)


def _curve(source: Source, lines: Lines, heading: int) -> list[float]:
    percent: list[float] = []
    for place, (row, (fewest, most)) in enumerate(_ROWS.items(), start=heading + 1):
        number, line = next(lines, (place, ""))
        label, _, rest = line.strip().partition(" ")
        values = _VALUE.findall(rest)
        if label != row or _VALUE.sub("", rest).strip() or not fewest <= len(values) <= most:
            raise source.fault(number, f"the row of {row} nm is missing, damaged or cut short")
        percent += map(float, values)
    return percent
