"""CxF3 (ISO 17972), and X-Rite's .mxf, which is the same."""

import re
from collections.abc import Iterator

from dyelot.spectra.grids import check_bands
from dyelot.spectra.readers.block import Block, Record, Source, blocks_of, not_reflectance
from dyelot.tables.xml import LINE, elements


def read_cxf(source: Source) -> Iterator[Block]:
    """Read each object's reflectance spectra. An object's later ones are `name#condition`."""
    spectra, grids, emits = [], {}, False
    for element in elements(source.path, source.name, ("Object", "ColorSpecification")):
        if element.tag == "ColorSpecification":  # these come last, so records must wait
            span, light = (
                element.find(".//WavelengthRange"),
                element.findtext(".//DeviceIllumination"),
            )
            condition = re.search("M[0-3]", light or element.get("Id", ""))
            grids[element.get("Id")] = (
                {} if span is None else span.attrib,
                condition and condition[0],
            )
        emits |= element.find(".//EmissiveSpectrum") is not None
        name = element.get("Name") or element.get("Id") or f"line {element.get(LINE)}"
        for later, spectrum in enumerate(element.iter("ReflectanceSpectrum")):
            values = source.numbers(int(spectrum.attrib[LINE]), (spectrum.text or "").split())
            check_bands(len(values), source.name)
            spectra.append((name, later, spectrum.attrib, values))
    if emits and not spectra:
        raise not_reflectance(source.name, "the emission of a lamp or display")

    def records() -> Iterator[Record]:
        for name, later, attributes, values in spectra:
            span, condition = grids.get(attributes.get("ColorSpecification"), ({}, None))
            span, line = span | attributes, int(attributes[LINE])
            if not {"StartWL", "Increment"} <= span.keys() or len(values) < 3:
                raise source.fault(line, f"{name!r} lacks its values or its WavelengthRange")
            low, step = source.numbers(line, [span["StartWL"], span["Increment"]])
            label = f"{name}#{condition or attributes.get('ColorSpecification', later + 1)}"
            grid = tuple(low + step * band for band in range(len(values)))
            yield Record(label if later else name, grid, values, condition)

    return blocks_of(records(), None)
