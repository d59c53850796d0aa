"""CxF3 (ISO 17972), and X-Rite's .mxf, which is the same."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from dyelot.io.readers.xml import LINE, elements
from dyelot.spectral.spectra.grids import FEWEST_BANDS, check_bands
from dyelot.spectral.spectra.quantities import (
    not_reflectance,
)
from dyelot.spectral.spectra.readers.block import (
    Block,
    Record,
    Source,
    even_grid,
    records_to_blocks,
)


class _Specification(NamedTuple):
    """How the spectra that refer to it were measured."""

    wavelength_range: dict[str, str]
    condition: str | None


class _Spectrum(NamedTuple):
    """A spectrum that waits for its specification, since those come last in a file."""

    name: str
    number: int
    """Among its object's spectra, from 1."""
    attributes: dict[str, str]
    values: list[float]


_UNSPECIFIED = _Specification({}, None)


def read_cxf(source: Source) -> Iterator[Block]:
    """Read each object's reflectance spectra. An object's later ones are `name#condition`."""
    source.reading.dialect = "CxF3"
    source.reading.columns["id"] = "each object's Name"
    spectra: list[_Spectrum] = []
    specifications: dict[str | None, _Specification] = {}
    emits = False
    for element in elements(source.path, source.name, ("Object", "ColorSpecification")):
        if element.tag == "ColorSpecification":
            specifications[element.get("Id")] = _specification(element)
        if element.find(".//EmissiveSpectrum") is not None:
            emits = True
        spectra.extend(_spectra_of(source, element))
    if emits and not spectra:
        raise not_reflectance(source.name, "the emission of a lamp or display")
    return records_to_blocks(
        (_record(source, spectrum, specifications) for spectrum in spectra), None
    )


def _specification(element: Element) -> _Specification:
    span = element.find(".//WavelengthRange")
    light = element.findtext(".//DeviceIllumination")
    condition = re.search("M[0-3]", light or element.get("Id", ""))
    return _Specification({} if span is None else span.attrib, condition[0] if condition else None)


def _spectra_of(source: Source, element: Element) -> Iterator[_Spectrum]:
    name = element.get("Name") or element.get("Id") or f"line {element.get(LINE)}"
    for number, spectrum in enumerate(element.iter("ReflectanceSpectrum"), start=1):
        values = source.parse_numbers(int(spectrum.attrib[LINE]), (spectrum.text or "").split())
        check_bands(len(values), source.name)
        yield _Spectrum(name, number, spectrum.attrib, values)


def _record(
    source: Source, spectrum: _Spectrum, specifications: dict[str | None, _Specification]
) -> Record:
    name, number, attributes, values = spectrum
    line = int(attributes[LINE])
    specification = specifications.get(attributes.get("ColorSpecification"), _UNSPECIFIED)
    span = specification.wavelength_range | attributes
    if "StartWL" not in span or "Increment" not in span or len(values) < FEWEST_BANDS:
        raise source.fault(line, f"{name!r} lacks its values or its WavelengthRange")
    low, step = source.parse_numbers(line, [span["StartWL"], span["Increment"]])
    if number > 1:
        name += f"#{specification.condition or attributes.get('ColorSpecification', number)}"
    return Record(name, even_grid(low, step, len(values)), values, specification.condition)
