"""The placeholder `{date}`, in a job's sources and in its queries."""

import datetime as dt
import re
from collections.abc import Callable
from typing import Any, NamedTuple

DATE_PLACEHOLDER = re.compile(r"\{date(?::([^}]*))?\}")
_SQL_PART = re.compile(
    r"""--[^\n]*|/\*.*?\*/|"[^"]*"|(?P<date>(?:\bdate\s*)?'\{date\}'|\{date\})"""
    r"|'(?P<text>(?:[^']|'')*)'|(?P<formatted>\{date:[^}]*\})",
    re.IGNORECASE | re.DOTALL,
)


def fill_date(value: Any, date: dt.date) -> Any:
    """Replace `{date}` or `{date:%Y%m%d}` with the date, in a string or a tuple of strings.

    A value of any other type is returned unchanged.
    """
    if isinstance(value, tuple):
        return tuple(fill_date(entry, date) for entry in value)
    if isinstance(value, str):
        return DATE_PLACEHOLDER.sub(lambda match: format(date, match[1] or ""), value)
    return value


class Query(NamedTuple):
    """A user's SQL query, and the date of the load that runs it."""

    text: str
    date: dt.date

    def with_parameters(self, marker: Callable[[dt.date | str], str]) -> str:
        """Return the SQL with `marker(value)` in place of each use of the date.

        `{date}` is a date, with or without quotation marks. A formatted date, or a longer text that
        holds the date, is a string.
        """

        def replace(part: re.Match[str]) -> str:
            text = part["formatted"] or (part["text"] or "").replace("''", "'")
            if part["date"]:
                return marker(self.date)
            return marker(fill_date(text, self.date)) if DATE_PLACEHOLDER.search(text) else part[0]

        return _SQL_PART.sub(replace, self.text.strip().rstrip(";"))
