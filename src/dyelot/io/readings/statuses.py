"""Work out what each status word or row type means, by the reading and then by the vocabulary."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import join_words
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import flag
from dyelot.io.readings.reading import status_key
from dyelot.io.readings.rows import distinct_words
from dyelot.io.readings.vocabulary import Vocabulary
from dyelot.io.readings.words import split_into_phrases

MAX_STATUSES = 40  # a column with more distinct values holds no statuses
NOT_COUNTED = ("refunded", "return", "none", "unknown")
"""The meanings of a row that does not count as it stands. In one status, the first prevails."""
_KINDS_OF_SALE = ("sale", "payment", "order", "channel")
_OTHER_MEANINGS_OF_SALES = (
    " A word may also mean return, for a row that takes units off, or refunded, for a sale that "
    "was paid back."
)
_MAX_NAMED = 8
_MAX_STATUS_WORDS = 6  # a longer value is a remark


def status_meaning(status: str, vocabulary: Vocabulary) -> str | None:
    """Return what the vocabulary says that a status means, or None if it cannot tell.

    One word such as `cancelled` is enough to say that a row does not count. To say that it does,
    every word must be known.
    """
    groups = _groups_in(status, vocabulary.statuses, vocabulary.counting_meaning)
    if groups == {vocabulary.counting_meaning} or groups == {"return"}:
        return groups.pop()
    meaning = next((meaning for meaning in NOT_COUNTED if meaning in groups), None)
    return "refunded" if meaning == "return" else meaning


def type_group(row_type: str, vocabulary: Vocabulary) -> str | None:
    """Return the group under `[types]` that a row type belongs to, or None if that is unclear."""
    groups = _groups_in(row_type, vocabulary.types, "sale")
    is_return = bool(groups & {"return", "refunded"})
    if "none" in groups:
        return "none"
    if "neither" in groups:
        return None if is_return or "sale" in groups else "none"
    if is_return or "unclear" in groups:
        return "return" if is_return else None
    return next((group for group in _KINDS_OF_SALE if group in groups), None)


def decided_meaning(file: FeedFile, word: str) -> str | None:
    """Return what the reading or the preset says that a word means, if either does."""
    key = status_key(word)
    return file.reading.meanings.get(key) or (
        file.preset.meanings.get(key) if file.preset else None
    )


def read_statuses(file: FeedFile, name: str, source: str, units: pl.Expr) -> dict[str, str]:
    """Return the meaning of each word in a column of statuses, and record it in the reading.

    Raises for a word that is not known. The summary gets the total of `units` under each word.
    """
    words = distinct_words(file.rows[name])
    meanings, unknown = {}, []
    for word in words:
        if meaning := decided_meaning(file, word) or status_meaning(word, file.vocabulary):
            meanings[word] = meaning
        else:
            unknown.append(word)
    if unknown:
        refuse_unknown_words(file, name, source, unknown, units)
    record_meanings(file, meanings)
    counting = file.vocabulary.counting_meaning
    labels = {word: "" if meanings[word] == counting else f" ({meanings[word]})" for word in words}
    if 0 < len(words) <= MAX_STATUSES:
        by_word = file.rows.select(word=name, units=units)
        file.summary.totals[f"Units by {source}"] = describe_units_by_word(by_word, labels)
    return meanings


def record_meanings(file: FeedFile, meanings: Mapping[str, str]) -> None:
    """Keep the meanings of some words in the reading, so that later files get the same."""
    for word, meaning in meanings.items():
        file.reading.meanings.setdefault(status_key(word), meaning)


def words_meaning(meanings: Mapping[str, str], *wanted: str) -> list[str]:
    """Return the words that have one of the wanted meanings."""
    return [word for word, meaning in meanings.items() if meaning in wanted]


def describe_units_by_word(rows: pl.DataFrame, labels: Mapping[str, str] | None = None) -> str:
    """Return the total of `units` for each `word`, largest first: "paid 12, void 2 (none)"."""
    totals = rows.group_by(pl.col("word").cast(pl.String)).agg(pl.sum("units"))
    totals = totals.sort(-pl.col("units"), "word")
    parts = []
    for word, units in totals.with_columns(pl.col("word").fill_null("(empty)")).rows():
        colon = ":" if word[-1].isdigit() else ""
        parts.append(f"{word}{colon} {units:,.0f}{(labels or {}).get(word, '')}")
    return ", ".join(parts)


def refuse_unknown_words(
    file: FeedFile, name: str, source: str, unknown: Sequence[str], units: pl.Expr
) -> NoReturn:
    """Raise for statuses or row types whose meaning the user must give, with the units at stake."""
    ignoring = f"If the column holds no statuses, pass {flag('ignore', source)}."
    is_prose = any("@" in word or len(word.split()) > _MAX_STATUS_WORDS for word in unknown)
    if is_prose or len(unknown) > MAX_STATUSES:  # they may be personal, so none is quoted
        raise InputError(
            f"{file.name}: {source!r} has {len(unknown):,} different values that are not known as "
            f"statuses. If they are statuses, explain each with --means WORD=MEANING. {ignoring}"
        )
    at_stake = file.rows.select(units.filter(pl.col(name).is_in(unknown)).sum()).item()
    total = file.rows.select(units.sum()).item()
    named = unknown[:_MAX_NAMED]
    counting = file.vocabulary.counting_meaning
    counted, left_out = (
        " ".join(flag("means", f"{word}={meaning}") for word in named)
        for meaning in (counting, "none")
    )
    more = f" and {len(unknown) - len(named)} more" if len(unknown) > len(named) else ""
    others = _OTHER_MEANINGS_OF_SALES if counting == "sale" else ""
    raise InputError(
        f"{file.name}: it is not known what {join_words([*map(repr, named)], 'and')}{more} under "
        f"{source!r} means. Those rows have {at_stake:,.0f} of the file's {total:,.0f} units, "
        f"which leaves {total - at_stake:,.0f} without them. To count them, pass {counted}. To "
        f"leave them out, pass {left_out}.{others} {ignoring}"
    )


def _groups_in(text: str, groups_by_key: Mapping[str, str], counting: str) -> set[str | None]:
    """Return the groups of the phrases in a text, with None if it has an unknown word.

    After a word such as `not`, a phrase that would not count does, and any other is unclear.
    """
    groups: set[str | None] = set()
    is_negated = False
    for _, group in split_into_phrases(text, groups_by_key):
        if group == "not":
            is_negated = True
        elif group != "filler":
            if is_negated:
                group = counting if group in NOT_COUNTED else "unclear"
            groups.add(group)
            is_negated = False
    return groups
