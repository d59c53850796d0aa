"""What a file says that its numbers are: reflectance, or something to be kept from it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from dyelot.errors import InputError

REFLECTANCE = "reflectance"
_SPELLINGS = {  # in lower case
    REFLECTANCE: r"refl(?:\.|ect\w*\.?|exion\w*)?(?: factor)?|remission|% ?r|r[ _]?[(\[]?%",
    "K/S": r"k ?[/_-]? ?s|kubelka.?munk|f\(r\)",
    "absorbance": (
        r"abs\.?|absor[bp](?:ance|tance|tion|anz)|extinction|optical density|od|log ?\(?1/r\)?"
    ),
    "transmittance": r"trans|transmi(?:ttance|ssion|ssive|ssivity)|% ?t|t[ _]?[(\[]?%",
    "radiance": r"(?:ir)?rad(?:\.|iance)|spd|emission|power|energy|illuminant \w+",
    "raw counts": r"counts?|intensity|scope|dn",
}
# Where titles disagree: K/S is worked out from reflectance, and reflectance from counts.
_TRUSTED = ("K/S", "absorbance", "transmittance", REFLECTANCE, "radiance", "raw counts", None)
_LETTERS = {"r": REFLECTANCE, "a": "absorbance", "t": "transmittance"}
_BEFORE = r"(?:(?:relative|spectral|raw|total|diffuse|percent|absolute|target)[ _]?|% ?)*"
_AFTER = r"(?:[ _]?(?:values?|data|spectr\w+|curves?|mode|units?|percent|pct|%|a\.?u\.?|w.?m.*))*"
_BRACKETED = r"(?:\s*[(\[].*[)\]])?"
_WHOLE = {
    quantity: re.compile(rf"[(\[]?{_BEFORE}(?:{spelt}){_AFTER}[)\]]?{_BRACKETED}")
    for quantity, spelt in _SPELLINGS.items()
}
_UNMISTAKABLE = re.compile(  # words that are part of no sample's name
    r"(?<![^\W_])(k/s|absorbance|transmittance|irradiance|%t)(?![^\W_])", re.I
)
_ORDINAL = re.compile(r"[ _.]\d{1,2}$")
_WORD_START = re.compile(r"(?<=[ _:-])\S|[(\[]")
_STATEMENT = re.compile(
    r"(?:y[ _-]?(?:axis)?[ _]?(?:units?|mode|label|type)?|units?|quantity|ordinate(?: mode| type)?"
    r"|(?:measur\w+|photometric|data|spectrum|processing|scan)?[ _]?(?:mode|type)|measurement|data)"
    r"[\s:=,;]+(?P<value>.+)"
)
_PERCENT = re.compile(r"(?<![\d ]) *%|^%|percent|pct", re.I)
_LONGEST = 200  # characters in a heading or a statement


class Stated(NamedTuple):
    """What a heading or a title says of the values."""

    quantity: str | None = None
    percent: bool = False
    words: str = ""


def quantity_of(text: str, *, letters: bool = False, within: bool = False) -> str | None:
    """Name the quantity that a text is no more than the name of, with any unit.

    `A` and `T` count only with `letters`, since samples are called that too. With
    `within`, a word such as `K/S` counts wherever it stands.
    """
    text = text[:_LONGEST].strip().casefold()
    if letters and text in _LETTERS:
        return _LETTERS[text]
    if within and (named := _UNMISTAKABLE.search(text)):
        text = named[0]
    return next((name for name, whole in _WHOLE.items() if whole.fullmatch(text)), None)


def quantity_at_end(text: str) -> str | None:
    """Name the quantity with which a text ends, as `Navy (Abs)` and `Radiance 2` do."""
    text = _ORDINAL.sub("", text)
    starts = [0, *(found.start() for found in _WORD_START.finditer(text[:_LONGEST]))]
    return next(filter(None, (quantity_of(text[start:]) for start in starts)), None)


def says_percent(unit: str) -> bool:
    """Whether a quantity or a unit is in percent. `0.5%` is a concentration."""
    return bool(_PERCENT.search(unit))


def stated_in(titles: Iterable[str]) -> Stated:
    """Read the lines around a table for the likes of `Y Units: Absorbance` and `K/S values`."""
    found = []
    for title in titles:
        words = title[:_LONGEST].strip().strip('#",; ').replace('"', "")
        statement = _STATEMENT.fullmatch(words.casefold())
        if statement:
            value = statement["value"]
            quantity = quantity_of(value, letters=True)
        else:
            value = re.split(r"(?i) (?:of|for|from|-) ", words)[0]
            quantity = quantity_of(value)
        if quantity or (statement and value in ("%", "percent")):
            found.append(Stated(quantity, says_percent(value), words))
    chosen = min(found, key=lambda one: _TRUSTED.index(one.quantity), default=Stated())
    percent = any(one.percent for one in found if one.quantity in (None, chosen.quantity))
    return chosen._replace(percent=percent)


def not_reflectance(name: str, what: str) -> InputError:
    """Make the error for a file that holds some other quantity."""
    return InputError(f"{name} holds {what}, not reflectance")


def require_reflectance(name: str, quantity: str | None, words: str, remedy: str = "") -> None:
    """Refuse a file whose `words` name another quantity."""
    if quantity not in (None, REFLECTANCE):
        error = not_reflectance(name, f"{quantity} (it says {words!r})")
        raise InputError(f"{error}. Export the measurements again as reflectance{remedy}.")
