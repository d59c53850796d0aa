"""Recognise which quantity a file says it holds, so that only reflectance is accepted."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from dyelot.errors import InputError

REFLECTANCE = "reflectance"
_QUANTITY_PATTERNS = {  # each pattern matches a quantity's names in lower case
    REFLECTANCE: r"refl(?:\.|ect\w*\.?|exion\w*)?(?: factor)?|remission|% ?r|r[ _]?[(\[]?%",
    "K/S": r"k ?[/_-]? ?s|kubelka.?munk|f\(r\)",
    "absorbance": (
        r"abs\.?|absor[bp](?:ance|tance|tion|anz)|extinction|optical density|od|log ?\(?1/r\)?"
    ),
    "transmittance": r"trans|transmi(?:ttance|ssion|ssive|ssivity)|% ?t|t[ _]?[(\[]?%",
    "radiance": r"(?:ir)?rad(?:\.|iance)|spd|emission|power|energy|illuminant \w+",
    "raw counts": r"counts?|intensity|scope|dn",
}
# If a file's titles name several quantities, the earliest in this list wins. Derived quantities
# come first: K/S is computed from reflectance, and reflectance from raw counts.
_PRECEDENCE = ("K/S", "absorbance", "transmittance", REFLECTANCE, "radiance", "raw counts", None)
_QUANTITY_BY_LETTER = {"r": REFLECTANCE, "a": "absorbance", "t": "transmittance"}
_PREFIXES = r"(?:(?:relative|spectral|raw|total|diffuse|percent|absolute|target)[ _]?|% ?)*"
_SUFFIXES = (
    r"(?:[ _]?(?:values?|data|spectr\w+|curves?|mode|units?|percent|pct|%|a\.?u\.?|w.?m.*))*"
)
_BRACKETED = r"(?:\s*[(\[].*[)\]])?"
_FULL_NAME_REGEXES = {
    quantity: re.compile(rf"[(\[]?{_PREFIXES}(?:{pattern}){_SUFFIXES}[)\]]?{_BRACKETED}")
    for quantity, pattern in _QUANTITY_PATTERNS.items()
}
_UNAMBIGUOUS_WORD = re.compile(  # words that never occur in a sample's name
    r"(?<![^\W_])(k/s|absorbance|transmittance|irradiance|%t)(?![^\W_])", re.I
)
_TRAILING_NUMBER = re.compile(r"[ _.]\d{1,2}$")
_WORD_START = re.compile(r"(?<=[ _:-])\S|[(\[]")
_STATEMENT = re.compile(
    r"(?:y[ _-]?(?:axis)?[ _]?(?:units?|mode|label|type)?|units?|quantity|ordinate(?: mode| type)?"
    r"|(?:measur\w+|photometric|data|spectrum|processing|scan)?[ _]?(?:mode|type)|measurement|data)"
    r"[\s:=,;]+(?P<value>.+)"
)
_PERCENT = re.compile(r"(?<![\d ]) *%|^%|percent|pct", re.I)
_MAX_TEXT_LENGTH = 200  # only this many characters of a heading or title are examined


class StatedQuantity(NamedTuple):
    """The quantity and unit that a file states for its values, in a heading or a title."""

    quantity: str | None = None
    """Such as `reflectance` or `K/S`, or None if the file names no quantity."""
    percent: bool = False
    """Whether the file says that the values are percentages."""
    text: str = ""
    """The file's own text, for quoting in messages."""


def parse_quantity(text: str, *, allow_letters: bool = False, anywhere: bool = False) -> str | None:
    """Return the quantity that `text` names, such as `absorbance` for `Abs (a.u.)`, or None.

    The whole text must be a quantity's name, with an optional unit. The single letters `R`, `A` and
    `T` are accepted only with `allow_letters`, because samples have such names too. With
    `anywhere`, an unambiguous word such as `K/S` is accepted anywhere in the text.
    """
    text = text[:_MAX_TEXT_LENGTH].strip().casefold()
    if allow_letters and text in _QUANTITY_BY_LETTER:
        return _QUANTITY_BY_LETTER[text]
    if anywhere and (match := _UNAMBIGUOUS_WORD.search(text)):
        text = match[0]
    return next((name for name, regex in _FULL_NAME_REGEXES.items() if regex.fullmatch(text)), None)


def parse_trailing_quantity(text: str) -> str | None:
    """Return the quantity named at the end of `text`, as in `Navy (Abs)` or `Radiance 2`."""
    text = _TRAILING_NUMBER.sub("", text)
    starts = [0, *(match.start() for match in _WORD_START.finditer(text[:_MAX_TEXT_LENGTH]))]
    return next(filter(None, (parse_quantity(text[start:]) for start in starts)), None)


def is_percent_unit(unit: str) -> bool:
    """Return whether a unit means percent. A dye concentration such as `0.5%` does not."""
    return bool(_PERCENT.search(unit))


def find_stated_quantity(titles: Iterable[str]) -> StatedQuantity:
    """Return the quantity and unit that are stated in the lines of text around a table.

    Examples of such lines are `Y Units: Absorbance` and `K/S values`. If lines name different
    quantities, the earliest in `_PRECEDENCE` wins.
    """
    candidates = []
    for title in titles:
        text = title[:_MAX_TEXT_LENGTH].strip().strip('#",; ').replace('"', "")
        statement = _STATEMENT.fullmatch(text.casefold())
        if statement:
            value = statement["value"]
            quantity = parse_quantity(value, allow_letters=True)
        else:
            value = re.split(r"(?i) (?:of|for|from|-) ", text)[0]
            quantity = parse_quantity(value)
        if quantity or (statement and value in ("%", "percent")):
            candidates.append(StatedQuantity(quantity, is_percent_unit(value), text))
    chosen = min(
        candidates,
        key=lambda candidate: _PRECEDENCE.index(candidate.quantity),
        default=StatedQuantity(),
    )
    percent = any(
        candidate.percent
        for candidate in candidates
        if candidate.quantity in (None, chosen.quantity)
    )
    return chosen._replace(percent=percent)


def not_reflectance_error(file_name: str, contents: str) -> InputError:
    """Return the error to raise for a file that holds `contents` instead of reflectance."""
    return InputError(f"{file_name} holds {contents}, not reflectance")


def require_reflectance(
    file_name: str, quantity: str | None, quoted_text: str, remedy: str = ""
) -> None:
    """Raise `InputError` if a file says that it holds a `quantity` other than reflectance.

    A `quantity` of None means that the file does not say, which is accepted. The message quotes
    `quoted_text`, the file's own words, and ends with any extra `remedy`.
    """
    if quantity not in (None, REFLECTANCE):
        error = not_reflectance_error(file_name, f"{quantity} (it says {quoted_text!r})")
        raise InputError(f"{error}. Export the measurements again as reflectance{remedy}.")
