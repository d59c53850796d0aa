"""Match the headings of a table to fields, by the vocabulary."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from dyelot.io.readings.vocabulary import Vocabulary
from dyelot.io.readings.words import split_words, text_key, word_spans

_BRACKETS = re.compile(r"\((.*?)\)|\[(.*?)\]")
# These pairs mean "line". Left as they are, `Order line total` would look like an order's total.
_LINE_PHRASES = re.compile(r"\b(order lines?|line items?|order items?|lineitem)\b")
_MAX_HEADING_WORDS = 10


class Fit(IntEnum):
    """How a heading matches a field, from the surest way to the least sure."""

    EXACT = 0
    QUALIFIED = 1
    """A known heading with a qualifier, as in `Price (EUR)`."""
    COMPOSED = 2
    """A core phrase among words that do not change its meaning, as in `Total Qty Sold`."""
    WEAK = 3


class Match(NamedTuple):
    """A column that may hold a field. Sorting matches puts the best first."""

    fit: Fit
    rank: int
    """The position of the heading in the vocabulary's list."""
    column: int
    field: str


def match_headings(header: Sequence[str], vocabulary: Vocabulary) -> list[Match]:
    """Return every field that each heading may name, best first."""
    return sorted(
        Match(fit, rank, column, field)
        for column, heading in enumerate(header)
        for field, (fit, rank) in fields_named_by(heading, vocabulary).items()
    )


def fields_in(cells: Iterable[str], vocabulary: Vocabulary) -> set[str]:
    """Return the fields that these cells would provide as a header. A name provides the SKU."""
    named = (fields_named_by(cell, vocabulary) for cell in cells if cell and not cell[0].isdigit())
    best = {next(iter(fields)) for fields in named if fields}
    read = {field for field in best if not vocabulary.fields[field].hint}
    return read | {"sku"} if best & {"name", "row_id"} else read


@lru_cache(maxsize=1 << 12)
def fields_named_by(heading: str, vocabulary: Vocabulary) -> dict[str, tuple[Fit, int]]:
    """Return the fields that a heading may name, each with its fit and its rank."""
    index = vocabulary.heading_index
    bare = bare_heading(heading, vocabulary)
    candidates = [
        (Fit.EXACT, index["headings"].get(text_key(heading), {})),
        (Fit.QUALIFIED, index["headings"].get(text_key(bare), {})),
        (Fit.COMPOSED, _composed_fields(heading, vocabulary) or _composed_fields(bare, vocabulary)),
        (Fit.WEAK, index["weak"].get(text_key(bare), {})),
    ]
    for fit, ranks in candidates:
        if ranks:
            return {field: (fit, rank) for field, rank in ranks.items()}
    return {}


def bare_heading(heading: str, vocabulary: Vocabulary) -> str:
    """Return a heading without what only qualifies it, such as `(EUR)`, `[Shop]` or `incl. VAT`.

    A qualifier that changes the meaning, as in `Stock (value)`, is kept.
    """
    qualifiers = vocabulary.words("qualifiers")
    if vocabulary.words("changes_meaning").found_in(qualifiers.removed_from(qualifier_of(heading))):
        return heading
    return qualifiers.removed_from(_BRACKETS.sub(" ", heading))


def qualifier_of(heading: str) -> str:
    """Return what a heading has in brackets: `Corner shop` for `In stock [Corner shop]`."""
    return " ".join("".join(groups) for groups in _BRACKETS.findall(heading)).strip()


def find_heading(header: Sequence[str], name: str) -> list[int]:
    """Return the columns that have exactly this heading, or else another spelling of it."""
    if exact := [column for column, heading in enumerate(header) if heading == name]:
        return exact
    key = text_key(name)
    return [column for column, heading in enumerate(header) if key and text_key(heading) == key]


def _composed_fields(heading: str, vocabulary: Vocabulary) -> dict[str, int]:
    """Return the fields for which a heading is a core phrase among the field's extra words.

    A field's rank is the number of those extra words, so that the plainest heading is the best.
    """
    words = tuple(_LINE_PHRASES.sub("line", " ".join(split_words(heading))).split())
    ranks: dict[str, int] = {}
    if len(words) > _MAX_HEADING_WORDS:
        return ranks
    for start, end in word_spans(words):
        others = words[:start] + words[end:]
        for field in vocabulary.heading_index["core"].get("".join(words[start:end]), {}):
            if vocabulary.fields[field].extra_words.issuperset(others):
                ranks.setdefault(field, len(others))
    return ranks
