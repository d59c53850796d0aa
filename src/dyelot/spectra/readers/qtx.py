"""Datacolor QTX: sections of `KEY=value`, one for each standard or batch, in percent."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dyelot.spectra.grids import check_bands
from dyelot.spectra.readers.block import Block, Record, Source, blocks_of, even_grid

_HEADING = re.compile(r"\[(STANDARD|BATCH)")


class Section(NamedTuple):
    """A standard or a batch."""

    line: int
    heading: str
    texts: dict[str, str]
    """Each key's value."""
    lines: dict[str, int]
    """The line on which each key stands."""


def read_qtx(source: Source) -> Iterator[Block]:
    """Read the standards and the batches alike."""
    source.reading.dialect = "Datacolor QTX"
    source.reading.columns["id"] = "STD_NAME and BAT_NAME"
    return blocks_of((_record(source, section) for section in _sections(source)), 100.0)


def _sections(source: Source) -> Iterator[Section]:
    section: Section | None = None
    key = ""
    for number, line in source.lines():
        name, equals, value = line.strip().partition("=")
        if name.startswith("[") and not equals:
            if section is not None:
                yield section
            heading = name.upper()
            section = Section(number, heading, {}, {}) if _HEADING.match(heading) else None
        elif section is None:
            continue
        elif equals:
            key = name.strip().upper()
            section.texts[key] = value.strip()
            section.lines[key] = number
        elif name and key.endswith("_R") and key in section.texts:  # a long list, wrapped
            section.texts[key] = section.texts[key].rstrip(",") + "," + name.lstrip(",")
    if section is not None:
        yield section


def _record(source: Source, section: Section) -> Record:
    prefix = "BAT_" if "BAT_R" in section.texts or "BATCH" in section.heading else "STD_"

    def numbers(usual: str, misspelt: str = "") -> list[float]:
        key = prefix + usual
        if misspelt and key not in section.texts:
            key = prefix + misspelt
        text = section.texts.get(key, "").rstrip(", ")
        if not text:
            raise source.fault(section.line, f"this record has no {prefix}{usual}")
        return source.numbers(section.lines[key], text.split(","))

    points = numbers("REFLPOINTS")[0]
    low = numbers("REFLLOW", misspelt="REFLFLOW")[0]
    step = numbers("REFLINTERVAL")[0]
    values = numbers("R")
    line = section.lines[prefix + "R"]
    name = section.texts.get(prefix + "NAME") or f"line {section.line}"
    if not 0 < points <= len(values):
        raise source.fault(line, f"{name!r} declares {points:g} values and holds {len(values)}")
    bands = int(points)
    check_bands(bands, source.name)
    if len(values) > points:  # Datacolor's software leaves the tail of an earlier, longer record
        source.notes.append(
            f"{source.name}, line {line}: {name!r} declares {points:g} values from {low:g} nm and "
            f"holds {len(values)}. The declared ones were read."
        )
    return Record(name, even_grid(low, step, bands), values[:bands])
