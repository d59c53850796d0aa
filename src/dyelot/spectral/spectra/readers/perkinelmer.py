"""Read PerkinElmer ASCII files.

The two lines after `#GR` give the units of x (wavelength) and y (value). Pairs of x and y follow
the line `#DATA`.
"""

from collections.abc import Iterator

from dyelot.errors import InputError
from dyelot.spectral.spectra.quantities import find_stated_quantity
from dyelot.spectral.spectra.readers.block import Block, Source


def read_perkinelmer(source: Source) -> Iterator[Block]:
    """Read the single spectrum in a PerkinElmer ASCII file. The file's name becomes its id."""
    source.reading.dialect = "PerkinElmer ASCII"
    source.reading.columns["id"] = "the file's name"
    lines = source.lines()
    header = source.read_lines_until(lines, "#DATA")
    if "#GR" not in header[:-2]:
        raise InputError(
            f"{source.name} is a PerkinElmer ASCII file, but its units are missing. They "
            "should be on the two lines after #GR."
        )
    x_unit, y_unit = header[header.index("#GR") + 1 :][:2]
    stated = find_stated_quantity(
        [f"Y units: {y_unit or 'intensity'}"]
    )  # a fluorimeter gives no unit
    source.expect_reflectance(stated)
    source.expect_wavelengths(x_unit)
    wavelengths, values = source.parse_columns(lines, 2)
    yield Block(wavelengths, values[None], [source.path.stem], 100.0 if stated.percent else None)
