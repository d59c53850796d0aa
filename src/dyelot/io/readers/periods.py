"""Parse weeks and months, such as `2024-W05` and `Mar 2024`, into their first days.

A week gives its ISO Monday, and a month gives its 1st.
"""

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
_MIN_ABBREVIATION_LENGTH = 3
_WEEK_WORDS = "week|woche|semaine|semana|settimana|vecka|viikko|tydzień"
_WEEK_HEADING = re.compile(rf"{_WEEK_WORDS}|(?<![a-z])(wk|kw|cw|uke|uge)(?![a-z])|y+ww")
_MONTH_HEADING = re.compile(r"month|monat|maand|månad|måned|miesiąc|\b(mois|m[eê]s|mese)\b|y+mm")

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_NUMBER = r"(?P<number>\d\d?)"
_SEPARATOR = r"[-/.,_' ]"
_WEEK = rf"(?:{_WEEK_WORDS}|w|wk|kw|cw|sem|uke|uge){_SEPARATOR}*{_NUMBER}"
_WEEK_PATTERNS = (rf"{_YEAR}{_SEPARATOR}*{_WEEK}", rf"{_WEEK}(?:{_SEPARATOR}+| of ){_YEAR}")
_NAME = r"(?P<name>[^\W\d_]+)"
_NAMED_MONTH_PATTERNS = (rf"{_NAME}(?:{_SEPARATOR}*| de ){_YEAR}", rf"{_YEAR}{_SEPARATOR}+{_NAME}")
_SHORT_YEAR_MONTH_PATTERNS = (rf"{_NAME}{_SEPARATOR}+(?P<year>\d\d)",)
_NUMBERED_MONTH_PATTERNS = (rf"{_YEAR}{_SEPARATOR}?m{_NUMBER}",)
# A spreadsheet turns 2024.10 into 2024.1, so a point after the year needs two digits after it.
_SEPARATED_CODE_PATTERNS = (rf"{_YEAR}(?:[-/_ ]|\.(?=\d\d)){_NUMBER}", rf"{_NUMBER}[-/. ]{_YEAR}")
_JOINED_CODE_PATTERNS = (rf"{_YEAR}{_NUMBER}",)

_Matches = dict[str, dict[str, str]]
"""Maps each text that matched a pattern to its named groups, such as `year` and `number`."""


def _month_numbers_by_name() -> dict[str, int]:
    """Map each month name, and each abbreviation that fits only one month, to 1 through 12."""
    months = defaultdict(set)
    for number, names in enumerate(_MONTH_NAMES, start=1):
        for name in names.split():
            for length in range(_MIN_ABBREVIATION_LENGTH, len(name) + 1):
                months[name[:length]].add(number)
    return {prefix: min(numbers) for prefix, numbers in months.items() if len(numbers) == 1}


MONTH_NUMBERS = _month_numbers_by_name()


def parse_periods(texts: Sequence[str], heading: str) -> dict[str, dt.date]:
    """Return a dict from each text that is a week or a month to the first day of that period.

    `texts` are the lower-case values of one column. Its `heading` shows whether a code such as
    `202405` is a week or a month.
    """
    named_months = _match_patterns(texts, _NAMED_MONTH_PATTERNS)
    short_year_matches = _match_patterns(texts, _SHORT_YEAR_MONTH_PATTERNS)
    if _short_years_are_likely(short_year_matches):
        named_months |= {
            text: groups | {"year": "20" + groups["year"]}
            for text, groups in short_year_matches.items()
        }
    days = _start_dates(_match_patterns(texts, _WEEK_PATTERNS), _monday)
    days |= _start_dates(
        named_months | _match_patterns(texts, _NUMBERED_MONTH_PATTERNS), _first_of_month
    )
    return days | _parse_period_codes(texts, heading.lower())


def is_period_code(text: str) -> bool:
    """Return whether a text is a year and a number that could be a week or a month: `202405`."""
    return bool(_match_patterns([text], _SEPARATED_CODE_PATTERNS + _JOINED_CODE_PATTERNS))


def _parse_period_codes(texts: Sequence[str], heading: str) -> dict[str, dt.date]:
    """Map each code such as `2024-05` or `202405` to the first day of its week or month.

    The column's `heading` decides between weeks and months if it is Week, Month or similar. Under
    any other heading:

    - Only codes with a separator, such as `2024-05`, are parsed.
    - They are weeks if at least two different week or month numbers exceed 12.
    - Otherwise they are months.
    """
    separated = _match_patterns(texts, _SEPARATED_CODE_PATTERNS)
    all_codes = separated | _match_patterns(texts, _JOINED_CODE_PATTERNS)
    if _WEEK_HEADING.search(heading):
        return _start_dates(all_codes, _monday)
    if _MONTH_HEADING.search(heading):
        return _start_dates(all_codes, _first_of_month)
    numbers_over_12 = {
        groups["number"] for groups in separated.values() if int(groups["number"]) > 12
    }
    if len(numbers_over_12) > 1:  # a single number over 12 could be a typing error
        return _start_dates(separated, _monday)
    return _start_dates(separated, _first_of_month)


def _match_patterns(texts: Sequence[str], patterns: Sequence[str]) -> _Matches:
    """Map each text that fully matches one of the regex patterns to the match's named groups.

    The group `number` is a week's or month's number, and the group `name` is a month's name. A
    match with a `name` gains that month's `number`, or is left out if no month has that name.
    """
    matches = {}
    for pattern in patterns:
        for text in texts:
            match = re.fullmatch(pattern, text)
            if match is None:
                continue
            groups = match.groupdict()
            if "name" not in groups:
                matches[text] = groups
            elif groups["name"] in MONTH_NUMBERS:
                matches[text] = groups | {"number": str(MONTH_NUMBERS[groups["name"]])}
    return matches


def _short_years_are_likely(short_year_matches: _Matches) -> bool:
    """Return whether the numbers in texts such as `Mar-24` are years, and not days of the month.

    They count as years if both hold:

    - Their distinct values are consecutive, such as 23, 24 and 25.
    - There are no more of those values than there are distinct months.

    So `Mar-24` and `Apr-24` end in years, but `Mar-14` and `Mar-21` end in days.
    """
    years = {int(groups["year"]) for groups in short_year_matches.values()}
    months = {groups["number"] for groups in short_year_matches.values()}
    if not years:
        return False
    years_are_consecutive = max(years) - min(years) + 1 == len(years)
    return years_are_consecutive and len(years) <= len(months)


def _start_dates(matches: _Matches, first_day: Callable[[int, int], dt.date]) -> dict[str, dt.date]:
    """Map each matched text to `first_day(year, number)`, skipping periods that do not exist."""
    days = {}
    for text, groups in matches.items():
        try:
            days[text] = first_day(int(groups["year"]), int(groups["number"]))
        except ValueError:  # the year has no such week or month
            continue
    return days


def _monday(year: int, week: int) -> dt.date:
    """Return the Monday of an ISO week."""
    return dt.date.fromisocalendar(year, week, 1)


def _first_of_month(year: int, month: int) -> dt.date:
    return dt.date(year, month, 1)
