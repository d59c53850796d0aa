"""Read Spectra Vista (SVC) `.sig` files.

The four data columns are wavelength, reference radiance, target radiance and percent reflectance.
"""

from collections.abc import Iterator

from dyelot.spectral.spectra.readers.block import Block, Source


def read_spectra_vista(source: Source) -> Iterator[Block]:
    """Read the single reflectance spectrum in a Spectra Vista file, from its fourth column."""
    source.reading.dialect = "Spectra Vista SIG"
    source.reading.columns |= {"id": "the file's name", "value": "the fourth column"}
    lines = source.lines()
    source.read_lines_until(lines, "data=")
    wavelengths, _, _, percent = source.parse_columns(lines, 4)
    yield Block(wavelengths, percent[None], [source.path.stem], 100.0)
