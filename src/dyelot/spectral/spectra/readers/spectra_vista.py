"""Spectra Vista's .sig: wavelength, the reference's and the target's radiance, and percent."""

from collections.abc import Iterator

from dyelot.spectral.spectra.readers.block import Block, Source


def read_spectra_vista(source: Source) -> Iterator[Block]:
    """Read the file's one spectrum, from its fourth column."""
    source.reading.dialect = "Spectra Vista SIG"
    source.reading.columns |= {"id": "the file's name", "value": "the fourth column"}
    lines = source.lines()
    source.read_lines_until(lines, "data=")
    wavelengths, _, _, percent = source.parse_columns(lines, 4)
    yield Block(wavelengths, percent[None], [source.path.stem], 100.0)
