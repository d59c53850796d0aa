"""Split headings and values into words, and match whole words and phrases among them."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache

Words = tuple[str, ...]

_SIGNS = {"%": " percent ", "#": " number ", "(-": " minus ", "№": " number "}
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_MAX_PHRASE_WORDS = 6
_MAX_CHARACTERS = 200  # a longer text is prose, and neither a heading nor a status


@lru_cache(maxsize=1 << 14)
def split_words(text: str) -> Words:
    """Return a text's words in lower case and without accents: `UnitPrice` is (unit, price)."""
    text = _CAMEL_CASE_BOUNDARY.sub(" ", text[:_MAX_CHARACTERS])
    for sign, word in _SIGNS.items():
        text = text.replace(sign, word)
    text = text.casefold()
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(re.findall(r"[^\W_]+", text))


def text_key(text: str) -> str:
    """Return one key for every spelling of a text, such as `Item ID` and `itemid`."""
    return "".join(split_words(text))


def word_spans(words: Words) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of words that could be a phrase, longest first."""
    for start in range(len(words)):
        for end in range(min(len(words), start + _MAX_PHRASE_WORDS), start, -1):
            yield start, end


def split_list(text: str) -> list[str]:
    """Return the phrases of a list in a vocabulary file, where commas stand between them."""
    return [phrase.strip() for phrase in text.split(",") if phrase.strip()]


class Phrases:
    """A list of words and phrases, which are matched whole and never as parts of a word."""

    def __init__(self, text: str) -> None:
        self._keys = frozenset(map(text_key, split_list(text)))

    def __contains__(self, text: str) -> bool:
        """Return whether the whole text is one of the phrases."""
        return text_key(text) in self._keys

    def found_in(self, text: str) -> bool:
        """Return whether one of the phrases stands anywhere in the text."""
        words = split_words(text)
        return any("".join(words[start:end]) in self._keys for start, end in word_spans(words))

    def removed_from(self, text: str) -> str:
        """Return the text's words without those that belong to one of the phrases."""
        parts = split_into_phrases(text, dict.fromkeys(self._keys, "found"))
        return " ".join(phrase for phrase, group in parts if group is None)


def split_into_phrases(text: str, groups: Mapping[str, str]) -> list[tuple[str, str | None]]:
    """Split a text from left to right into the longest phrases that `groups` has a key for.

    Returns each phrase with its group. A word that is in no phrase has the group None.
    """
    words = split_words(text)
    parts: list[tuple[str, str | None]] = []
    position = 0
    for start, end in word_spans(words):
        group = groups.get("".join(words[start:end]))
        if start == position and (group or end == start + 1):
            parts.append((" ".join(words[start:end]), group))
            position = end
    return parts
