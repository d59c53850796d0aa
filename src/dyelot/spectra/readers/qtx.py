"""Datacolor QTX: sections of `KEY=value`, one for each standard or batch, in percent."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dyelot.spectra.grids import check_bands
from dyelot.spectra.readers.block import Block, Record, Source, blocks_of, even_grid

_HEADING = re.compile(r"\[(STANDARD|BATCH)")


class Entry(NamedTuple):
    """The value of a key, and the line on which it starts."""

    line: int
    text: str


class Section(NamedTuple):
    """A standard or a batch."""

    line: int
    heading: str
    entries: dict[str, Entry]


def read_qtx(source: Source) -> Iterator[Block]:
    """Read the standards and the batches alike."""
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
            section = Section(number, heading, {}) if _HEADING.match(heading) else None
        elif section is None:
            continue
        elif equals:
            key = name.strip().upper()
            section.entries[key] = Entry(number, value.strip())
        elif name and key.endswith("_R") and key in section.entries:  # a long list, wrapped
            begun = section.entries[key]
            section.entries[key] = Entry(begun.line, f"{begun.text.rstrip(',')},{name.lstrip(',')}")
    if section is not None:
        yield section


def _record(source: Source, section: Section) -> Record:
    entries = section.entries
    prefix = "BAT_" if "BAT_R" in entries or "BATCH" in section.heading else "STD_"
    if f"{prefix}REFLFLOW" in entries:  # another spelling
        entries.setdefault(f"{prefix}REFLLOW", entries[f"{prefix}REFLFLOW"])

    def numbers(key: str) -> list[float]:
        entry = entries.get(prefix + key)
        if entry is None or not entry.text.strip(", "):
            raise source.fault(section.line, f"this record has no {prefix}{key}")
        return source.numbers(entry.line, entry.text.rstrip(", ").split(","))

    points = numbers("REFLPOINTS")[0]
    low = numbers("REFLLOW")[0]
    step = numbers("REFLINTERVAL")[0]
    values = numbers("R")
    line = entries[f"{prefix}R"].line
    named = entries.get(f"{prefix}NAME")
    name = named.text if named and named.text else f"line {section.line}"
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
