"""Datacolor QTX: sections of `KEY=value`, one for each standard or batch, in percent."""

import re
from collections.abc import Iterator

from dyelot.spectra.grids import check_bands
from dyelot.spectra.readers.block import Block, Record, Source, blocks_of

Section = dict[str, tuple[int, str]]
"""Each key's line and value. The key "" has the heading."""


def read_qtx(source: Source) -> Iterator[Block]:
    """Read the standards and the batches alike."""
    return blocks_of((_record(source, section) for section in _sections(source)), 100.0)


def _sections(source: Source) -> Iterator[Section]:
    section: Section = {}
    key = ""
    for number, line in source.lines():
        name, equals, value = line.strip().partition("=")
        if name.startswith("[") and not equals:
            if section:
                yield section
            section = {"": (number, name)} if re.match(r"\[(STANDARD|BATCH)", name.upper()) else {}
        elif equals and section:
            key = name.strip().upper()
            section[key] = number, value.strip()
        elif name and key.endswith("_R") and key in section:  # a long list, wrapped
            section[key] = section[key][0], section[key][1].rstrip(",") + "," + name.lstrip(",")
    if section:
        yield section


def _record(source: Source, section: Section) -> Record:
    prefix = "BAT_" if "BAT_R" in section or "BATCH" in section[""][1].upper() else "STD_"

    def entry(key: str) -> tuple[int, list[float]]:
        line, text = section.get(prefix + key) or section.get(
            prefix + key.replace("LOW", "FLOW"), (0, "")
        )
        if not text.strip(", "):
            raise source.fault(section[""][0], f"this record has no {prefix}{key}")
        return line, source.numbers(line, text.rstrip(", ").split(","))

    points, low, step = (entry(key)[1][0] for key in ("REFLPOINTS", "REFLLOW", "REFLINTERVAL"))
    line, values = entry("R")
    name = section.get(prefix + "NAME", (0, ""))[1] or f"line {section[''][0]}"
    if not 0 < points <= len(values):
        raise source.fault(line, f"{name!r} declares {points:g} values and holds {len(values)}")
    check_bands(int(points), source.name)
    if len(values) > points:  # Datacolor's software leaves the tail of an earlier, longer record
        source.notes.append(
            f"{source.name}, line {line}: {name!r} declares {points:g} values from {low:g} nm and "
            f"holds {len(values)}. The declared ones were read."
        )
    grid = tuple(low + step * band for band in range(int(points)))
    return Record(name, grid, values[: len(grid)])
