"""Read a retailer's colour words: "Dark Blue", "weinrot", "black/white"."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from dyelot.colour.naming import lexicon
from dyelot.colour.naming.vocabulary import FAMILIES, SHADES, Shade

_LATER = 0.3  # the weight of each family that a word may also mean, against its first
_LISTED_LATER = 0.15  # and of each colour of a list after the first


class Wording(NamedTuple):
    """What some words say of an item's family."""

    families: dict[str, float]
    """The weight of each family that they may mean. There are none if they name no colour."""
    is_list: bool = False
    """Whether they name several colours, and not one colour that may be filed several ways."""
    shade: Shade | None = None
    is_loose: bool = False
    """Whether they only hint at a colour, as "oak" does."""

    @property
    def family(self) -> str | None:
        """The one family that they plainly name, if they do."""
        is_plain = len(self.families) == 1 and not self.is_list and not self.is_loose
        return next(iter(self.families)) if is_plain else None

    @property
    def is_open(self) -> bool:
        """Whether they mean one colour, whose family only the photos can tell."""
        return not self.is_list and len(self.families) != 1


_NO_COLOUR = Wording({}, is_list=True)
"""Like "multi", it names no family, and its photos are not asked what it means."""


class _Term(NamedTuple):
    """One colour word. A plain one is a family's name, and a loose one yields to any other."""

    families: tuple[str, ...]
    shade: Shade | None = None
    is_plain: bool = False
    is_loose: bool = False


def _terms() -> dict[str, _Term]:
    terms: dict[str, _Term] = {}
    for families, words in lexicon.LOOSE_WORDS.items():
        terms |= dict.fromkeys(words.split(), _Term(tuple(families.split()), is_loose=True))
    for families, words in lexicon.SHADELESS_WORDS.items():
        terms |= dict.fromkeys(words.split(), _Term(tuple(families.split())))
    for shade in SHADES:
        others = lexicon.ALSO_FILED_UNDER.get(shade.name, "").split()
        term = _Term((shade.family, *others), shade, is_loose=shade.name == "denim")
        words = lexicon.SHADE_WORDS.get(shade.name, "")
        terms |= dict.fromkeys([shade.name.replace(" ", ""), *words.split()], term)
    for family, words in lexicon.FAMILY_WORDS.items():
        terms |= dict.fromkeys([family, *words.split()], _Term((family,), is_plain=True))
    return terms


def _any_of(words: str) -> str:
    return "|".join(sorted(words.split(), key=len, reverse=True))


_TERMS = _terms()
_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "æ": "ae"})  # these have no accent to drop
_TWO_WORDS = re.compile(r"\b(off|washed|optic|mid|light|dusty)[ _-]+(white|black|grey|pink)\b")
_SEPARATOR = re.compile(rf"[/&+,;|]|\b(?:{_any_of(lexicon.CONJUNCTIONS)})\b")
_COMPOUND = re.compile(
    rf"(?:{_any_of(lexicon.INTENSITIES)})(?P<any>.+)|.{{3,}}?(?P<last>{_any_of(lexicon.COMPOUND_ENDINGS)})"
)
_MIXED = re.compile(rf"\b({_any_of(lexicon.METALS)}|{_any_of(lexicon.MANY)})\b")
_MANY = re.compile(rf"\b({_any_of(lexicon.MANY)})\b")
_TINGES = {f"{family.removesuffix('e')}ish": family for family in FAMILIES} | {"reddish": "red"}
_TINGED = re.compile(rf"\b(?P<tinge>{'|'.join(_TINGES)}) (?P<word>[a-z]+)")
_WASHES = re.compile(r"\b(stone|sand|snow)[ -]?wash(ed)?\b")
_FILLERS = frozenset(["", *lexicon.FILLERS.split()])
_NOT_COMPOUNDS = frozenset(lexicon.NOT_COMPOUNDS.split())

TITLE_WORDS = frozenset(
    {word for word, term in _TERMS.items() if term.is_plain} - set(lexicon.NOT_IN_TITLES.split())
    | set(lexicon.TITLE_SHADES.split())
)
"""The words that count in a title, where most colour words mean something else."""


def _plain_text(text: str) -> str:
    """Drop case and accents, and join the names that are two words."""
    folded = unicodedata.normalize("NFKD", text.casefold().translate(_UNACCENTED))
    plain = "".join(letter for letter in folded if not unicodedata.combining(letter))
    return _TWO_WORDS.sub(r"\1\2", plain.replace("gray", "grey"))


def _term(word: str) -> _Term | None:
    if word in _TERMS or word in _NOT_COMPOUNDS:
        return _TERMS.get(word)
    compound = _COMPOUND.fullmatch(word)
    return _term(compound["any"] or compound["last"]) if compound else None


def _settled_by_tinge(found: re.Match[str]) -> str:
    """Read "greenish khaki" as green, which khaki may be. "Greenish blue" is still a blue."""
    term, family = _term(found["word"]), _TINGES[found["tinge"]]
    return f"{family} {found['word']}" if term and family in term.families else found[0]


def _colours(text: str) -> list[_Term]:
    """Return the colours in words that no separator parts. "Navy blue" is one."""
    text = _TINGED.sub(_settled_by_tinge, text)
    terms = [term for word in re.findall("[a-z]+", text) if (term := _term(word))]
    if any(not term.is_loose for term in terms):
        terms = [term for term in terms if not term.is_loose or term.shade]
    colours: list[_Term] = []
    for term in terms:
        last = colours[-1] if colours else None
        shared = tuple(family for family in term.families if last and family in last.families)
        if last and shared:
            shades = [
                shade for shade in (term.shade, last.shade) if shade and shade.family in shared
            ]
            is_plain, is_loose = term.is_plain or last.is_plain, term.is_loose and last.is_loose
            colours[-1] = _Term(shared, shades[0] if shades else None, is_plain, is_loose)
        else:
            colours.append(term)
    return [colour for colour in colours if not colour.is_loose] or colours


def read_label(label: str, own_words: Mapping[str, str] | None = None) -> Wording:
    """Read a label. `own_words` maps a retailer's whole labels, case-folded, to families."""
    own = (own_words or {}).get(label.strip().casefold())
    if own is not None:
        return Wording({own: 1.0}) if own else _NO_COLOUR
    text = _WASHES.sub("", _plain_text(label))
    if re.sub(r"[\W_]", "", text) in _FILLERS:
        return _NO_COLOUR
    parts = [_colours(part) for part in _SEPARATOR.split(text)]
    families: dict[str, float] = {}
    for place, colour in enumerate(colour for part in parts for colour in part):
        # The first of a list leads. "Grey blue" may be a list or a blue, so both do.
        leads = place == 0 or (len(parts) == 1 and len(parts[0]) == 2 and colour.is_plain)
        for rank, family in enumerate(colour.families):
            weight = (1 if leads else _LISTED_LATER) * (_LATER if rank else 1)
            families[family] = max(families.get(family, 0), weight)
    colours = [colour for part in parts for colour in part]
    is_list = len({colour.families[0] for colour in colours}) > 1 or bool(_MANY.search(text))
    if not colours:
        return Wording({}, is_list)
    return Wording(families, is_list, colours[0].shade, all(term.is_loose for term in colours))


def shade_in(text: str) -> Shade | None:
    """Return the shade that a colour's name mentions, if any."""
    for word in reversed(re.findall("[a-z]+", _plain_text(text))):
        term = _term(word)
        if term and term.shade:
            return term.shade
    return None


def family_of_label(label: str) -> str | None:
    """Return the one family that a colour's name means as a rule. A mix or a metal has none."""
    text = _plain_text(label)
    if _MIXED.search(text) or _SEPARATOR.search(text):
        return None
    colours = [colour for colour in _colours(text) if colour.shade or not colour.is_loose]
    plain = {colour.families[0] for colour in colours if colour.is_plain}
    if plain:
        return plain.pop() if len(plain) == 1 else None
    return colours[-1].families[0] if colours else None
