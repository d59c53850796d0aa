"""Read Treepoint QTEX's MTF files.

An MTF file is a printed report that lists a standard and then its batches. Each has a curve of
percent reflectance, printed as a small table with one row per 100 nm.
"""

import re
from collections.abc import Iterator

from dyelot.spectral.lab.conditions import parse_condition
from dyelot.spectral.lab.samples import Sample, Samples, group_samples_by_grid
from dyelot.spectral.spectra.readers.block import Source, even_grid

NumberedLines = Iterator[tuple[int, str]]
_VALUE = re.compile(r"-?\d{1,3}\.\d{3}")  # values may run together, as in 32.19039.240
_VALUES_PER_ROW = {"300": (4, 4), "400": (10, 10), "500": (10, 10), "600": (10, 10), "700": (1, 10)}
"""The (minimum, maximum) count of values in each row of a curve. Row 300 has only 360 to 390 nm."""
_FIRST_NM, _STEP_NM = 360, 10
_FIELD_LINE = re.compile(r"\s*(Name|Status)\s*:(.*)")
_BATCH_LINE = re.compile(r"\s*\d+/\d+\s")  # starts with a count such as `1/2`


def read_mtf(source: Source) -> Iterator[Samples]:
    """Read the standards and batches in an MTF report.

    Each batch belongs to the standard above it. Names cannot be used to match them, because the
    report spells the name differently for a standard and for its batches.
    """
    source.reading.dialect = "Treepoint QTEX's MTF"
    samples: list[Sample] = []
    fields: dict[str, str] = {}
    batch = None
    record_line = 0  # where the standard or batch that awaits its curve starts, or 0 if none does
    id_span = slice(0)  # the characters of a batch's line that hold its ID
    ends_with_summary = False
    lines = source.lines()
    line_number = 1
    for line_number, line in lines:
        if line.lstrip().startswith("Reference"):
            fields, batch, record_line = {}, None, line_number
        elif match := _FIELD_LINE.match(line):
            fields[match[1]] = match[2].strip()
            if match[1] == "Status" and "/transm" in match[2].lower():
                raise source.error_at(
                    line_number,
                    "this measurement is transmittance, not reflectance. Export the report "
                    "again with only reflectance measurements.",
                )
        elif line.lstrip().startswith("No.") and "ID" in line:
            id_span = slice(line.index("ID"), line.find("Name"))
        elif _BATCH_LINE.match(line):
            batch, record_line = line[id_span].strip(), line_number
        elif line.split()[:1] == ["nm"]:
            if not record_line or not fields.get("Name") or batch == "":
                raise source.error_at(
                    line_number, "the standard's Name or the batch's ID is missing above this curve"
                )
            percent = _parse_curve(source, lines, line_number)
            grid = even_grid(_FIRST_NM, _STEP_NM, len(percent))
            specular = None if batch else parse_condition("specular", fields.get("Status", ""))
            samples.append(Sample(record_line, fields["Name"], batch, grid, percent, specular))
            record_line, ends_with_summary = 0, False
        elif line.split()[:1] == ["300"]:
            raise source.error_at(
                line_number, "the heading line that starts with 'nm' is missing above this curve"
            )
        elif "Total summary" in line:
            ends_with_summary = not record_line
    if not ends_with_summary:
        raise source.error_at(
            line_number,
            "the report is cut short: there is no 'Total summary' line after its last curve",
        )
    return group_samples_by_grid(source, samples)


def _parse_curve(source: Source, lines: NumberedLines, heading_line: int) -> list[float]:
    """Consume the five rows below a curve's `nm` heading, and return their values in percent."""
    percent: list[float] = []
    for expected_line, (row_nm, (min_count, max_count)) in enumerate(
        _VALUES_PER_ROW.items(), start=heading_line + 1
    ):
        line_number, line = next(lines, (expected_line, ""))
        label, _, rest = line.strip().partition(" ")
        values = _VALUE.findall(rest)
        if (
            label != row_nm
            or _VALUE.sub("", rest).strip()
            or not min_count <= len(values) <= max_count
        ):
            raise source.error_at(
                line_number, f"the curve's row for {row_nm} nm is missing, damaged or cut short"
            )
        percent += map(float, values)
    return percent
