"""Read the standards and batches in X-Rite's xtf and mif files.

Both formats have `KEY=value` lines in `[SECTIONS]`, and a key may repeat within a section. X-Rite
calls a batch a sample, and uses "angle" for whether the specular component is included or excluded.
"""

from collections.abc import Iterator
from typing import NamedTuple

from dyelot.spectral.lab.conditions import EXCLUDED, INCLUDED
from dyelot.spectral.lab.samples import Sample, Samples, group_samples_by_grid
from dyelot.spectral.spectra.readers.block import Source, even_grid
from dyelot.spectral.spectra.readers.truncation import TRUNCATED_MESSAGE, is_last_number_truncated

_WAVELENGTHS = even_grid(400, 10, 31)  # neither format states its wavelengths
_XTF_SPECULAR_BY_ANGLE = {"0": INCLUDED, "1": EXCLUDED}
_MIF_SPECULAR_BY_ANGLE = {"in": INCLUDED, "ex": EXCLUDED}
# The keys in an xtf file's [SAMPLE] section that never hold the batch's name.
_NON_NAME_KEYS = ("STD", "MEAS", "REFL", "TOL", "TAGS", "NOTE", "NOTES")
_CURVE_KEYS = ("REFL", "ANGL")


class _Section(NamedTuple):
    """One `[SECTION]` of an X-Rite file, with the line number and the text of its heading."""

    line: int
    heading: str
    entries: list[tuple[int, str, str]]
    """The (line number, key, value) of each `KEY=value` line."""

    def first_field(self, key: str) -> str:
        """Return the first backtick-separated field of a key's value, or "" for a missing key."""
        values = (value for _, entry_key, value in self.entries if entry_key == key)
        return next(values, "").split("`")[0].strip()


def read_xtf(source: Source) -> Iterator[Samples]:
    """Read an X-Rite xtf file, in which each [SAMPLE] is a batch of the [STANDARD] above it.

    An alternative standard, such as a lab dip, is not a batch, and is left out.
    """
    source.reading.dialect = "X-Rite's xtf"
    samples: list[Sample] = []
    standard, angle_count, batch_count = "", "2", 0
    for section in _parse_sections(source):
        if section.heading == "FILE INFO":
            angle_count = section.first_field("ANGLES") or angle_count
            if angle_count not in ("1", "2"):
                raise source.error_at(
                    section.line,
                    f"the file has ANGLES={angle_count}, but dyelot can only read files with 1 or "
                    "2 angles (curves per sample: specular included and excluded)",
                )
        elif section.heading == "STANDARD":
            standard, batch_count = section.first_field("STD"), 0
            samples += _parse_xtf_section(source, section, standard, None, angle_count)
        elif section.heading == "SAMPLE":
            batch_count += 1
            names = (
                section.first_field(key)
                for _, key, _ in section.entries
                if key not in _NON_NAME_KEYS
            )
            batch = next(filter(None, names), f"sample {batch_count}")
            samples += _parse_xtf_section(source, section, standard, batch, angle_count)
        elif section.heading == "ALT STANDARD":
            _parse_xtf_section(source, section, standard, None, angle_count)  # only to validate it
            source.reading.leave_out("of an alternative standard", 1)
        elif section.first_field("REFL"):
            raise source.error_at(
                section.line,
                f"the section [{section.heading}] has a curve, but is neither a [STANDARD] nor a "
                "[SAMPLE]",
            )
    return group_samples_by_grid(source, samples)


def _parse_xtf_section(
    source: Source, section: _Section, standard: str, batch: str | None, angle_count: str
) -> list[Sample]:
    """Return the reflectance curves (REFL lines) of one standard or batch in an X-Rite xtf file.

    `batch` is None for a standard. If the file's `angle_count` is "2", each curve is marked as
    specular included or excluded. Otherwise its specular condition is left unknown.
    """
    samples = []
    for line, key, value in section.entries:
        if key == "REFL":
            angle, *percent = value.rstrip("` ").split("`")
            if angle not in _XTF_SPECULAR_BY_ANGLE:
                raise source.error_at(
                    line,
                    f"{angle[:40]!r} is not a valid angle. A REFL value must start with 0 "
                    "(specular included) or 1 (specular excluded).",
                )
            specular = _XTF_SPECULAR_BY_ANGLE[angle] if angle_count == "2" else None
            curve = _parse_curve(source, line, percent)
            samples.append(Sample(section.line, standard, batch, _WAVELENGTHS, curve, specular))
    return _validate_samples(source, section, samples)


def read_mif(source: Source) -> Iterator[Samples]:
    """Read an X-Rite mif file. Each [MEASUREMENT] is of the [STANDARD] or [SAMPLE] above it."""
    source.reading.dialect = "X-Rite's mif"
    samples: list[Sample] = []
    sections = list(_parse_sections(source))
    parent = None
    for section, next_section in zip(sections, [*sections[1:], None], strict=False):
        if section.heading != "MEASUREMENT":
            parent = section if section.heading in ("STANDARD", "SAMPLE") else None
            if parent and (next_section is None or next_section.heading != "MEASUREMENT"):
                raise source.error_at(
                    section.line,
                    "no [MEASUREMENT] section follows this standard or sample. The file may be cut "
                    "short.",
                )
        elif parent:
            samples += _parse_mif_measurement(source, parent, section)
        else:
            source.reading.leave_out("that belonged to no standard or sample", 1)
    return group_samples_by_grid(source, samples)


def _parse_mif_measurement(source: Source, parent: _Section, measurement: _Section) -> list[Sample]:
    """Return the reflectance curves (ANGL lines) in a [MEASUREMENT] section of an X-Rite mif file.

    The names come from `parent`, the [STANDARD] or [SAMPLE] section that was measured.
    """
    batch = parent.first_field("LOT") if parent.heading == "SAMPLE" else None
    if batch == "":
        raise source.error_at(
            parent.line, "this [SAMPLE] has no LOT value, which is needed as the batch's name"
        )
    samples = []
    for line, key, value in measurement.entries:
        if key == "ANGL":
            angle, *percent = value.split() or [""]
            specular = _MIF_SPECULAR_BY_ANGLE.get(angle.lower())
            curve = _parse_curve(source, line, percent)
            samples.append(
                Sample(
                    measurement.line,
                    parent.first_field("NAME"),
                    batch,
                    _WAVELENGTHS,
                    curve,
                    specular,
                )
            )
    return _validate_samples(source, measurement, samples)


def _validate_samples(source: Source, section: _Section, samples: list[Sample]) -> list[Sample]:
    """Return a section's curves unchanged, or raise `InputError` if they are not one measurement.

    There must be a curve and a standard's name, and at most one curve per specular condition.
    """
    if not samples:
        raise source.error_at(
            section.line,
            "this standard or batch has no reflectance curve. The file may be cut short.",
        )
    if not samples[0].standard:
        raise source.error_at(section.line, "the standard's name is missing for this measurement")
    if len({sample.specular for sample in samples}) < len(samples):
        raise source.error_at(
            section.line,
            "this standard or batch has too many curves. It may have only one for each specular "
            "condition (included or excluded).",
        )
    return samples


def _parse_curve(source: Source, line: int, percent: list[str]) -> list[float]:
    """Parse a curve's values, or raise `InputError` unless there is one for each wavelength."""
    if len(percent) != len(_WAVELENGTHS):
        raise source.error_at(
            line,
            f"this curve has {len(percent)} values, but needs {len(_WAVELENGTHS)}, for 400 to "
            "700 nm in steps of 10",
        )
    return source.parse_numbers(line, percent)


def _parse_sections(source: Source) -> Iterator[_Section]:
    """Yield each `[SECTION]` of an X-Rite file, with its heading and keys in upper case.

    Raises `InputError` for a malformed line, or if the file ends inside the last number of a curve.
    """
    section = None
    for line_number, line in source.lines():
        text = line.strip().strip("\x1a")  # the DOS end-of-file character
        key, equals, value = text.partition("=")
        key = key.strip().upper()
        if text.startswith("[") and text.endswith("]"):
            if section:
                yield section
            section = _Section(line_number, text[1:-1].upper(), [])
        elif section and equals:
            lacks_line_break = not line.endswith("\n")
            if (
                lacks_line_break
                and key in _CURVE_KEYS
                and is_last_number_truncated(value.replace("`", " ").split()[1:])
            ):
                raise source.error_at(line_number, TRUNCATED_MESSAGE)
            section.entries.append((line_number, key, value))
        elif section and text:
            raise source.error_at(
                line_number, "this line is neither KEY=value nor a [section] heading"
            )
    if section:
        yield section
