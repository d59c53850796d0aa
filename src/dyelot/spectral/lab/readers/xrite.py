"""X-Rite's xtf and mif: `KEY=value` lines in `[SECTIONS]`, whose keys may repeat."""

from collections.abc import Iterator
from typing import NamedTuple

from dyelot.spectral.lab.conditions import EXCLUDED, INCLUDED
from dyelot.spectral.lab.samples import Sample, Samples, gathered
from dyelot.spectral.spectra.readers.block import Source, even_grid
from dyelot.spectral.spectra.readers.truncation import TRUNCATED_MESSAGE, is_last_number_truncated

_GRID = even_grid(400, 10, 31)  # neither format states it
_XTF_SPECULAR = {"0": INCLUDED, "1": EXCLUDED}
_MIF_SPECULAR = {"in": INCLUDED, "ex": EXCLUDED}
_NO_NAME = ("STD", "MEAS", "REFL", "TOL", "TAGS", "NOTE", "NOTES")  # keys of an xtf's [SAMPLE]
_CURVES = ("REFL", "ANGL")


class _Section(NamedTuple):
    line: int
    heading: str
    entries: list[tuple[int, str, str]]
    """Each one's line, key and value."""

    def first(self, key: str) -> str:
        """Return the first field of a key, or nothing."""
        values = (value for _, own, value in self.entries if own == key)
        return next(values, "").split("`")[0].strip()


def read_xtf(source: Source) -> Iterator[Samples]:
    """A sample follows its standard. An alternative standard, such as a lab dip, is no batch."""
    source.reading.dialect = "X-Rite's xtf"
    samples: list[Sample] = []
    standard, angles, count = "", "2", 0
    for section in _sections(source):
        if section.heading == "FILE INFO":
            angles = section.first("ANGLES") or angles
            if angles not in ("1", "2"):
                raise source.fault(section.line, f"files of {angles} angles are not read")
        elif section.heading == "STANDARD":
            standard, count = section.first("STD"), 0
            samples += _xtf_samples(source, section, standard, None, angles)
        elif section.heading == "SAMPLE":
            count += 1
            names = (section.first(key) for _, key, _ in section.entries if key not in _NO_NAME)
            batch = next(filter(None, names), f"sample {count}")
            samples += _xtf_samples(source, section, standard, batch, angles)
        elif section.heading == "ALT STANDARD":
            _xtf_samples(source, section, standard, None, angles)  # to see that it is whole
            source.reading.leave_out("of an alternative standard", 1)
        elif section.first("REFL"):
            raise source.fault(section.line, f"[{section.heading}] is no standard or sample")
    return gathered(source, samples)


def _xtf_samples(
    source: Source, section: _Section, standard: str, batch: str | None, angles: str
) -> list[Sample]:
    samples = []
    for line, key, value in section.entries:
        if key == "REFL":
            angle, *percent = value.rstrip("` ").split("`")
            if angle not in _XTF_SPECULAR:
                raise source.fault(line, f"{angle[:40]!r} is no angle: REFL starts with 0 or 1")
            specular = _XTF_SPECULAR[angle] if angles == "2" else None
            curve = _curve(source, line, percent)
            samples.append(Sample(section.line, standard, batch, _GRID, curve, specular))
    return _whole(source, section, samples)


def read_mif(source: Source) -> Iterator[Samples]:
    """A measurement is of the standard or the sample above it."""
    source.reading.dialect = "X-Rite's mif"
    samples: list[Sample] = []
    sections = list(_sections(source))
    owner = None
    for section, following in zip(sections, [*sections[1:], None], strict=False):
        if section.heading != "MEASUREMENT":
            owner = section if section.heading in ("STANDARD", "SAMPLE") else None
            if owner and (following is None or following.heading != "MEASUREMENT"):
                raise source.fault(section.line, "no [MEASUREMENT] follows. Is it cut short?")
        elif owner:
            samples += _mif_samples(source, owner, section)
        else:
            source.reading.leave_out("of no standard or sample", 1)
    return gathered(source, samples)


def _mif_samples(source: Source, owner: _Section, measurement: _Section) -> list[Sample]:
    batch = owner.first("LOT") if owner.heading == "SAMPLE" else None
    if batch == "":
        raise source.fault(owner.line, "this sample has no LOT")
    samples = []
    for line, key, value in measurement.entries:
        if key == "ANGL":
            angle, *percent = value.split() or [""]
            specular, curve = _MIF_SPECULAR.get(angle.lower()), _curve(source, line, percent)
            samples.append(
                Sample(measurement.line, owner.first("NAME"), batch, _GRID, curve, specular)
            )
    return _whole(source, measurement, samples)


def _whole(source: Source, section: _Section, samples: list[Sample]) -> list[Sample]:
    """Refuse a section that is not one sample of a named standard."""
    if not samples:
        raise source.fault(section.line, "this record has no curve. Is it cut short?")
    if not samples[0].standard:
        raise source.fault(section.line, "this record has no standard's name")
    if len({sample.specular for sample in samples}) < len(samples):
        raise source.fault(section.line, "this record has more curves than one sample has")
    return samples


def _curve(source: Source, line: int, percent: list[str]) -> list[float]:
    if len(percent) != len(_GRID):
        raise source.fault(line, f"this curve has {len(percent)} values, not {len(_GRID)}")
    return source.parse_numbers(line, percent)


def _sections(source: Source) -> Iterator[_Section]:
    section = None
    for number, line in source.lines():
        text = line.strip().strip("\x1a")
        key, equals, value = text.partition("=")
        key = key.strip().upper()
        if text.startswith("[") and text.endswith("]"):
            if section:
                yield section
            section = _Section(number, text[1:-1].upper(), [])
        elif section and equals:
            is_last = not line.endswith("\n")
            if (
                is_last
                and key in _CURVES
                and is_last_number_truncated(value.replace("`", " ").split()[1:])
            ):
                raise source.fault(number, TRUNCATED_MESSAGE)
            section.entries.append((number, key, value))
        elif section and text:
            raise source.fault(number, "this line is neither KEY=value nor a heading")
    if section:
        yield section
