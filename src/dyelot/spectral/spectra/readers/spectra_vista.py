"""Spectra Vista's .sig: wavelength, the reference's and the target's radiance, and percent."""

from collections.abc import Iterator

from dyelot.spectral.spectra.readers.block import Block, Source


def read_svc(source: Source) -> Iterator[Block]:
    """Read the file's one spectrum, from its fourth column."""
    source.reading.dialect = "Spectra Vista SIG"
    source.reading.columns |= {"id": "the file's name", "value": "the fourth column"}
    lines = source.lines()
    source.lines_until(lines, "data=")
    wavelengths, _, _, percent = source.columns(lines, 4)
    yield Block(wavelengths, percent[None], [source.path.stem], 100.0)
