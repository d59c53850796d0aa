"""Read spectra from CxF3 (ISO 17972) XML files. X-Rite's `.mxf` files have the same format."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from dyelot.io.readers.xml import LINE_ATTRIBUTE, iter_elements
from dyelot.spectral.spectra.grids import MIN_BANDS, check_band_count
from dyelot.spectral.spectra.quantities import (
    not_reflectance_error,
)
from dyelot.spectral.spectra.readers.block import (
    Block,
    Source,
    Spectrum,
    even_grid,
    spectra_to_blocks,
)


class _Specification(NamedTuple):
    """A ColorSpecification element, which says how the spectra that refer to it were measured."""

    wavelength_range: dict[str, str]
    """The attributes of its WavelengthRange element, such as StartWL and Increment."""
    condition: str | None
    """The measurement condition, M0 to M3."""


class _PendingSpectrum(NamedTuple):
    """A spectrum whose wavelengths are not yet known, since specifications come last in a file."""

    name: str
    number: int
    """The spectrum's position among the spectra of its Object element, counting from 1."""
    attributes: dict[str, str]
    """The XML attributes of its ReflectanceSpectrum element."""
    values: list[float]


_EMPTY_SPECIFICATION = _Specification({}, None)


def read_cxf(source: Source) -> Iterator[Block]:
    """Read the reflectance spectra of every Object element in a CxF3 file.

    An object's first spectrum has the object's name as its id. Later ones get `name#condition`.
    """
    source.reading.dialect = "CxF3"
    source.reading.columns["id"] = "each object's Name"
    spectra: list[_PendingSpectrum] = []
    specifications: dict[str | None, _Specification] = {}
    has_emission = False
    for element in iter_elements(source.path, source.name, ("Object", "ColorSpecification")):
        if element.tag == "ColorSpecification":
            specifications[element.get("Id")] = _parse_specification(element)
        if element.find(".//EmissiveSpectrum") is not None:
            has_emission = True
        spectra.extend(_parse_spectra(source, element))
    if has_emission and not spectra:
        raise not_reflectance_error(source.name, "the emission of a lamp or display")
    return spectra_to_blocks(
        (_attach_wavelengths(source, spectrum, specifications) for spectrum in spectra), None
    )


def _parse_specification(element: Element) -> _Specification:
    """Return the wavelength range and measurement condition in a ColorSpecification element."""
    range_element = element.find(".//WavelengthRange")
    illumination = element.findtext(".//DeviceIllumination")
    condition = re.search("M[0-3]", illumination or element.get("Id", ""))
    return _Specification(
        {} if range_element is None else range_element.attrib, condition[0] if condition else None
    )


def _parse_spectra(source: Source, element: Element) -> Iterator[_PendingSpectrum]:
    """Yield each ReflectanceSpectrum inside an element, with the element's name."""
    name = element.get("Name") or element.get("Id") or f"line {element.get(LINE_ATTRIBUTE)}"
    for position_in_element, spectrum in enumerate(element.iter("ReflectanceSpectrum"), start=1):
        values = source.parse_numbers(
            int(spectrum.attrib[LINE_ATTRIBUTE]), (spectrum.text or "").split()
        )
        check_band_count(len(values), source.name)
        yield _PendingSpectrum(name, position_in_element, spectrum.attrib, values)


def _attach_wavelengths(
    source: Source, spectrum: _PendingSpectrum, specifications: dict[str | None, _Specification]
) -> Spectrum:
    """Complete a CxF spectrum with the wavelengths and condition of its ColorSpecification.

    A wavelength range in the spectrum's own attributes overrides the specification's range.

    An object's first spectrum has the object's name as its id. Later spectra get a suffix, such as
    `#M1`: their condition, or else their specification's id, or else their position in the object.
    """
    name, position, attributes, values = spectrum  # the position in its object counts from 1
    line_number = int(attributes[LINE_ATTRIBUTE])
    specification = specifications.get(attributes.get("ColorSpecification"), _EMPTY_SPECIFICATION)
    wavelength_range = specification.wavelength_range | attributes
    if (
        "StartWL" not in wavelength_range
        or "Increment" not in wavelength_range
        or len(values) < MIN_BANDS
    ):
        raise source.error_at(
            line_number,
            f"the spectrum {name!r} has too few values, or no wavelengths. Check that it has at "
            f"least {MIN_BANDS} values, and that its ColorSpecification has a WavelengthRange "
            "element with the attributes StartWL and Increment.",
        )
    first, step = source.parse_numbers(
        line_number, [wavelength_range["StartWL"], wavelength_range["Increment"]]
    )
    if position > 1:
        name += f"#{specification.condition or attributes.get('ColorSpecification', position)}"
    return Spectrum(name, even_grid(first, step, len(values)), values, specification.condition)
