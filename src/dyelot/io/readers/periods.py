"""Weeks and months as people name them. A week stands for its ISO Monday, a month for its 1st."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

_MONTH_NAMES = (  # English, German, French, Spanish, Italian, Portuguese, Dutch, Nordic, Polish
    "january januar jänner janvier enero gennaio janeiro januari styczeń stycznia",
    "february februar février fevrier febrero febbraio fevereiro februari luty lutego",
    "march märz maerz mrz mär mars marzo março maart mrt marts marzec marca",
    "april avril abril aprile kwiecień kwietnia",
    "may mai mayo maggio maio mei maj maja",
    "june juni juin junio giugno junho czerwiec czerwca",
    "july juli juillet julio luglio julho lipiec lipca",
    "august août aout agosto augustus augusti sierpień sierpnia",
    "september septembre septiembre settembre setembro wrzesień września",
    "october oktober octobre octubre ottobre outubro październik października",
    "november novembre noviembre novembro listopad listopada",
    "december dezember décembre decembre diciembre dicembre dezembro desember grudzień grudnia",
)
_SHORTEST_NAME = 3
_WEEK_WORDS = "week|woche|semaine|semana|settimana|vecka|viikko|tydzień"
_WEEK_HEADING = re.compile(rf"{_WEEK_WORDS}|(?<![a-z])(wk|kw|cw|uke|uge)(?![a-z])|y+ww")
_MONTH_HEADING = re.compile(r"month|monat|maand|månad|måned|miesiąc|\b(mois|m[eê]s|mese)\b|y+mm")

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_NUMBER = r"(?P<number>\d\d?)"
_GAP = r"[-/.,_' ]"
_WEEK = rf"(?:{_WEEK_WORDS}|w|wk|kw|cw|sem|uke|uge){_GAP}*{_NUMBER}"
_WEEKS = (rf"{_YEAR}{_GAP}*{_WEEK}", rf"{_WEEK}(?:{_GAP}+| of ){_YEAR}")
_NAME = r"(?P<name>[^\W\d_]+)"
_NAMED_MONTHS = (rf"{_NAME}(?:{_GAP}*| de ){_YEAR}", rf"{_YEAR}{_GAP}+{_NAME}")
_SHORT_MONTHS = (rf"{_NAME}{_GAP}+(?P<year>\d\d)",)
_MARKED_MONTHS = (rf"{_YEAR}{_GAP}?m{_NUMBER}",)
# As a number, 2024.10 becomes 2024.1, so a point needs both digits.
_PAIRS = (rf"{_YEAR}(?:[-/_ ]|\.(?=\d\d)){_NUMBER}", rf"{_NUMBER}[-/. ]{_YEAR}")
_CODES = (rf"{_YEAR}{_NUMBER}",)

_Found = dict[str, dict[str, str]]
"""The named groups of each text that has a certain form."""


def _months_by_spelling() -> dict[str, int]:
    """Number each month's names, and each abbreviation that fits no other month."""
    months = defaultdict(set)
    for number, names in enumerate(_MONTH_NAMES, start=1):
        for name in names.split():
            for length in range(_SHORTEST_NAME, len(name) + 1):
                months[name[:length]].add(number)
    return {spelling: min(numbers) for spelling, numbers in months.items() if len(numbers) == 1}


MONTHS = _months_by_spelling()


def first_days(texts: Sequence[str], heading: str) -> dict[str, dt.date]:
    """Return the first day of those of a column's lower-case `texts` that are weeks or months."""
    named = _matching(texts, _NAMED_MONTHS)
    short = _matching(texts, _SHORT_MONTHS)
    if _short_years_are_likely(short):
        named |= {text: parts | {"year": "20" + parts["year"]} for text, parts in short.items()}
    days = _days(_matching(texts, _WEEKS), _monday)
    days |= _days(named | _matching(texts, _MARKED_MONTHS), _first_of_month)
    return days | _bare_periods(texts, heading.lower())


def is_code(text: str) -> bool:
    """Whether a text is a year and a number, which could count weeks or months."""
    return bool(_matching([text], _PAIRS + _CODES))


def _bare_periods(texts: Sequence[str], heading: str) -> dict[str, dt.date]:
    """Read `2024-05` and `202405`, which do not say themselves what they count."""
    pairs = _matching(texts, _PAIRS)
    both = pairs | _matching(texts, _CODES)
    if _WEEK_HEADING.search(heading):
        return _days(both, _monday)
    if _MONTH_HEADING.search(heading):
        return _days(both, _first_of_month)
    past_december = {parts["number"] for parts in pairs.values() if int(parts["number"]) > 12}
    if len(past_december) > 1:  # one could be a slip
        return _days(pairs, _monday)
    return _days(pairs, _first_of_month)


def _matching(texts: Sequence[str], forms: Sequence[str]) -> _Found:
    found = {}
    for form in forms:
        for text in texts:
            match = re.fullmatch(form, text)
            if match is None:
                continue
            parts = match.groupdict()
            if "name" not in parts:
                found[text] = parts
            elif parts["name"] in MONTHS:
                found[text] = parts | {"number": str(MONTHS[parts["name"]])}
    return found


def _short_years_are_likely(short: _Found) -> bool:
    """Tell months such as `Mar-24`, `Apr-24` from days without a year: `Mar-14`, `Mar-21`."""
    years = {int(parts["year"]) for parts in short.values()}
    months = {parts["number"] for parts in short.values()}
    return bool(years) and max(years) - min(years) + 1 == len(years) <= len(months)


def _days(found: _Found, first_day: Callable[[int, int], dt.date]) -> dict[str, dt.date]:
    days = {}
    for text, parts in found.items():
        try:
            days[text] = first_day(int(parts["year"]), int(parts["number"]))
        except ValueError:  # the year has no such week or month
            continue
    return days


def _monday(year: int, week: int) -> dt.date:
    return dt.date.fromisocalendar(year, week, 1)


def _first_of_month(year: int, month: int) -> dt.date:
    return dt.date(year, month, 1)
