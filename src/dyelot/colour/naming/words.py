"""Parse a retailer's colour labels, such as "Dark Blue", "weinrot" or "black/white"."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from dyelot.colour.naming import lexicon
from dyelot.colour.naming.vocabulary import FAMILIES, SHADES, Shade

# The likeliest family of a label's first colour has weight 1. These two weights multiply.
_ALTERNATIVE_FAMILY_WEIGHT = 0.3  # for each other family that a word may also mean
_LATER_COLOUR_WEIGHT = 0.15  # for each colour of a list after the first


class ParsedLabel(NamedTuple):
    """A parsed colour label: the families that it may mean, and the shade that it names."""

    families: dict[str, float]
    """The weight of each family that the label may mean. It is empty if no colour is named."""
    is_list: bool = False
    """Whether the label names several colours, rather than one colour of uncertain family."""
    shade: Shade | None = None
    is_hint: bool = False
    """Whether the label only hints at a colour, as "oak" does."""

    @property
    def family(self) -> str | None:
        """The label's colour family if it clearly names exactly one, and otherwise None."""
        is_clear = len(self.families) == 1 and not self.is_list and not self.is_hint
        return next(iter(self.families)) if is_clear else None

    @property
    def is_ambiguous(self) -> bool:
        """Whether the label names a single colour, but leaves that colour's family open.

        This is true of "khaki", which may be several families, and of an unknown word. The family
        must then be learnt from the photos of the items with this label.
        """
        return not self.is_list and len(self.families) != 1


_NO_COLOUR = ParsedLabel({}, is_list=True)
"""A label that names no family. Like "multi", it counts as a list, so no meaning is learnt."""


class _ColourTerm(NamedTuple):
    """The meaning of one colour word of the lexicon."""

    families: tuple[str, ...]
    """The families that the word may mean, the likeliest first."""
    shade: Shade | None = None
    is_family_name: bool = False
    is_hint: bool = False
    """Whether the word only hints at a colour, so that any other colour word overrides it."""


def _build_term_index() -> dict[str, _ColourTerm]:
    """Return the meaning of every colour word in the lexicon, keyed by the word.

    A meaning gives the word's possible colour families (such as blue), any more specific shade
    (such as navy), and whether the word only hints at a colour (as "oak" does). The lexicon's keys
    may list several families, separated by spaces.
    """
    terms: dict[str, _ColourTerm] = {}
    for families, words in lexicon.HINT_WORDS.items():
        terms |= dict.fromkeys(words.split(), _ColourTerm(tuple(families.split()), is_hint=True))
    for families, words in lexicon.WORDS_WITHOUT_SHADE.items():
        terms |= dict.fromkeys(words.split(), _ColourTerm(tuple(families.split())))
    for shade in SHADES:
        other_families = lexicon.ALTERNATIVE_FAMILIES.get(shade.name, "").split()
        term = _ColourTerm((shade.family, *other_families), shade, is_hint=shade.name == "denim")
        words = lexicon.SHADE_WORDS.get(shade.name, "")
        terms |= dict.fromkeys([shade.name.replace(" ", ""), *words.split()], term)
    for family, words in lexicon.FAMILY_WORDS.items():
        terms |= dict.fromkeys(
            [family, *words.split()], _ColourTerm((family,), is_family_name=True)
        )
    return terms


def _any_of(words: str) -> str:
    """Return a regex that matches any of the space-separated words, trying the longest first."""
    return "|".join(sorted(words.split(), key=len, reverse=True))


_TERMS = _build_term_index()
_LETTERS_TO_ASCII = str.maketrans({"ø": "o", "ł": "l", "æ": "ae"})  # these have no accent to drop
_TWO_WORD_SHADE = re.compile(r"\b(off|washed|optic|mid|light|dusty)[ _-]+(white|black|grey|pink)\b")
_SEPARATOR = re.compile(rf"[/&+,;|]|\b(?:{_any_of(lexicon.CONJUNCTIONS)})\b")
_COMPOUND = re.compile(
    rf"(?:{_any_of(lexicon.INTENSITY_PREFIXES)})(?P<after_prefix>.+)"
    rf"|.{{3,}}?(?P<ending>{_any_of(lexicon.COMPOUND_ENDINGS)})"
)
_METAL_OR_MULTICOLOUR = re.compile(
    rf"\b({_any_of(lexicon.METALS)}|{_any_of(lexicon.MULTICOLOUR_WORDS)})\b"
)
_MULTICOLOUR = re.compile(rf"\b({_any_of(lexicon.MULTICOLOUR_WORDS)})\b")
_TINGES = {f"{family.removesuffix('e')}ish": family for family in FAMILIES} | {"reddish": "red"}
_TINGED_WORD = re.compile(rf"\b(?P<tinge>{'|'.join(_TINGES)}) (?P<word>[a-z]+)")
_FABRIC_WASH = re.compile(r"\b(stone|sand|snow)[ -]?wash(ed)?\b")
_PLACEHOLDER_LABELS = frozenset(["", *lexicon.PLACEHOLDER_LABELS.split()])
_NOT_COMPOUNDS = frozenset(lexicon.NOT_COMPOUNDS.split())

TITLE_WORDS = frozenset(
    {word for word, term in _TERMS.items() if term.is_family_name}
    - set(lexicon.IGNORED_IN_TITLES.split())
    | set(lexicon.TITLE_SHADES.split())
)
"""The colour words to trust in a product's title, where most colour words mean something else."""


def _normalise(text: str) -> str:
    """Fold case, drop accents, and join two-word shades: "Off-White" becomes "offwhite"."""
    decomposed = unicodedata.normalize("NFKD", text.casefold().translate(_LETTERS_TO_ASCII))
    unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return _TWO_WORD_SHADE.sub(r"\1\2", unaccented.replace("gray", "grey"))


def _look_up_term(word: str) -> _ColourTerm | None:
    """Return the meaning of a colour word or a compound ("skyblue"), or None if it is neither."""
    if word in _TERMS or word in _NOT_COMPOUNDS:
        return _TERMS.get(word)
    compound = _COMPOUND.fullmatch(word)
    return _look_up_term(compound["after_prefix"] or compound["ending"]) if compound else None


def _resolve_tinge(match: re.Match[str]) -> str:
    """Rewrite a phrase such as "greenish khaki" as "green khaki", if the second word can be green.

    The "-ish" word then settles which colour family an ambiguous word means. Other phrases are
    returned unchanged: "greenish blue" is still a blue. In `match`, the group `tinge` is the "-ish"
    word, and the group `word` is the next word.
    """
    term, family = _look_up_term(match["word"]), _TINGES[match["tinge"]]
    return f"{family} {match['word']}" if term and family in term.families else match[0]


def _parse_colours(text: str) -> list[_ColourTerm]:
    """Return the colours named in normalised text that has no separator such as "/" or "and".

    - Neighbouring words that can mean the same colour family are merged, so "navy blue" is one
      colour.
    - A word that only hints at a colour, such as "oak", is dropped if the text names a colour
      outright.
    - A hint that is also the name of a shade is first allowed to merge, so "denim blue" keeps the
      shade denim.
    """
    text = _TINGED_WORD.sub(_resolve_tinge, text)
    terms = [term for word in re.findall("[a-z]+", text) if (term := _look_up_term(word))]
    if any(not term.is_hint for term in terms):
        terms = [term for term in terms if not term.is_hint or term.shade]
    colours: list[_ColourTerm] = []
    for term in terms:
        previous = colours[-1] if colours else None
        shared = tuple(
            family for family in term.families if previous and family in previous.families
        )
        if previous and shared:
            shades = [
                shade for shade in (term.shade, previous.shade) if shade and shade.family in shared
            ]
            colours[-1] = _ColourTerm(
                families=shared,
                shade=shades[0] if shades else None,
                is_family_name=term.is_family_name or previous.is_family_name,
                is_hint=term.is_hint and previous.is_hint,
            )
        else:
            colours.append(term)
    return [colour for colour in colours if not colour.is_hint] or colours


def parse_label(label: str, custom_words: Mapping[str, str] | None = None) -> ParsedLabel:
    """Parse a retailer's colour label, such as "Navy/White", into the colours that it may mean.

    The result has a weight of up to 1 for each possible colour family (blue, white), and the first
    colour's more specific name, or shade (navy), if it has one.

    `custom_words` overrides the lexicon. It maps whole labels, case-folded, to a colour family, or
    to an empty string for a label that means no colour.
    """
    custom_family = (custom_words or {}).get(label.strip().casefold())
    if custom_family is not None:
        return ParsedLabel({custom_family: 1.0}) if custom_family else _NO_COLOUR
    text = _FABRIC_WASH.sub("", _normalise(label))
    if re.sub(r"[\W_]", "", text) in _PLACEHOLDER_LABELS:
        return _NO_COLOUR
    parts = [_parse_colours(part) for part in _SEPARATOR.split(text)]
    colours = [colour for part in parts for colour in part]
    # The first colour of a list has full weight. Two colours without a separator, as in "grey
    # blue", may be a list or a kind of blue, so there the second has full weight too.
    is_unseparated_pair = len(parts) == 1 and len(parts[0]) == 2
    families: dict[str, float] = {}
    for position, colour in enumerate(colours):
        has_full_weight = position == 0 or (is_unseparated_pair and colour.is_family_name)
        colour_weight = 1 if has_full_weight else _LATER_COLOUR_WEIGHT
        for rank, family in enumerate(colour.families):
            weight = colour_weight * (_ALTERNATIVE_FAMILY_WEIGHT if rank else 1)
            families[family] = max(families.get(family, 0), weight)
    is_list = len({colour.families[0] for colour in colours}) > 1 or bool(_MULTICOLOUR.search(text))
    if not colours:
        return ParsedLabel({}, is_list)
    return ParsedLabel(families, is_list, colours[0].shade, all(term.is_hint for term in colours))


def find_shade(text: str) -> Shade | None:
    """Return the last shade, such as navy, that a colour's name mentions, or else None."""
    for word in reversed(re.findall("[a-z]+", _normalise(text))):
        term = _look_up_term(word)
        if term and term.shade:
            return term.shade
    return None


def family_of_label(label: str) -> str | None:
    """Return the colour family that a colour label usually means, such as blue for "navy".

    A family's own name, such as "blue", overrides any other colour word. Otherwise the last colour
    in the label decides. Returns None for an unknown word, a mix of colours, a metal or a material.
    """
    text = _normalise(label)
    if _METAL_OR_MULTICOLOUR.search(text) or _SEPARATOR.search(text):
        return None
    colours = [colour for colour in _parse_colours(text) if colour.shade or not colour.is_hint]
    named_families = {colour.families[0] for colour in colours if colour.is_family_name}
    if named_families:
        return named_families.pop() if len(named_families) == 1 else None
    return colours[-1].families[0] if colours else None
