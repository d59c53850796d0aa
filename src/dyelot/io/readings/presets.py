"""Recognise a vendor's export by its header, and find the sources that its preset names."""

import re
from collections.abc import Mapping, Sequence

from dyelot.errors import InputError
from dyelot.io.readings.headings import find_heading, match_headings
from dyelot.io.readings.sql import parse_expression, sql_name
from dyelot.io.readings.vocabulary import Preset, Vocabulary
from dyelot.io.readings.words import text_key

_PLACEHOLDER = re.compile(r"\{([a-z]\w*)\}")


def find_preset(header: Sequence[str], vocabulary: Vocabulary) -> Preset | None:
    """Return the first preset that fits a header, or None if it is no vendor's export."""
    keys = set(map(text_key, header))
    for preset in vocabulary.presets:
        if not all(keys.intersection(map(text_key, headings)) for headings in preset.marks):
            continue
        has_location_columns = preset.locations_after or preset.location_prefix
        if not has_location_columns or location_columns(preset, header, vocabulary):
            return preset
    return None


def location_columns(preset: Preset, header: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """Return the headings of the columns that each hold one location's stock, if there are any."""
    if preset.locations_after:
        start = find_heading(header, preset.locations_after)[0] + 1
        return [heading for heading in header[start:] if heading]
    # A plain table may have an `inventory_quantity` or an `inventory_date`.
    is_plain = any(m.field in ("on_hand", "date") for m in match_headings(header, vocabulary))
    if not preset.location_prefix or is_plain:
        return []
    return [heading for heading in header if heading.lower().startswith(preset.location_prefix)]


def first_available(
    candidates: Sequence[str], header: Sequence[str], named: Mapping[str, str]
) -> str | None:
    """Return the first of a preset's candidates whose columns are all in the header.

    `named` has the heading or the SQL for which each placeholder, such as `{sku}`, stands.
    """

    def as_sql(placeholder: re.Match[str]) -> str:
        source = named[placeholder[1]]
        return sql_name(source) if source in header else f"({source})"

    for candidate in candidates:
        if not named.keys() >= set(_PLACEHOLDER.findall(candidate)):
            continue
        if lone := _PLACEHOLDER.fullmatch(candidate):
            return named[lone[1]]
        if not re.search(r"""["{]|[A-Z]\(| = |'.*'""", candidate):
            if columns := find_heading(header, candidate):
                return header[columns[0]]
            continue
        try:
            return parse_expression(_PLACEHOLDER.sub(as_sql, candidate), header).text
        except InputError:
            continue
    return None
