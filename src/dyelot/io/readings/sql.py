"""Evaluate the SQL expressions of `--map` and `--where` on the columns of a user's table.

An expression sees one row at a time. Aggregates, windows and subqueries are refused, so that a
line's figures never depend on other lines, and so that an expression cannot open another file.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product

import polars as pl

from dyelot.errors import InputError, suggest_choice
from dyelot.io.readings.headings import find_heading

_TOKEN = re.compile(
    r"""(?P<literal>'(?:[^']|'')*')|"(?P<quoted>(?:[^"]|"")*)"|`(?P<backticked>[^`]*)`"""
    r"|(?P<number>\d+(?:\.\d*)?(?:e[+-]?\d+)?)|(?P<word>[^\W\d]\w*)|(?P<sign>--|/\*|::|\S)",
    re.IGNORECASE,
)
_KEYWORDS = """and or not in is null case when then else end like ilike between as true false from
    for distinct regexp rlike""".split()  # noqa: SIM905
_FUNCTIONS = """abs cast ceil coalesce concat concat_ws date date_part ends_with extract floor
    greatest if ifnull initcap least left length lower lpad ltrim mod nullif pow regexp_like replace
    right round rtrim sign split_part starts_with strftime strpos strptime substr substring trim
    try_cast upper""".split()  # noqa: SIM905
_FORBIDDEN_SIGNS = ("--", "/*", ";", "'", '"', "`")
_NON_ISO_DATE = re.compile(r"'\d\d?[-/.]\d\d?[-/.]\d{2,4}'")
_MAX_TYPINGS_TRIED = 3000


@dataclass(frozen=True)
class Expression:
    """An SQL expression whose column names have been found in a table's header."""

    text: str
    """The expression as it was written."""
    sql: str
    """The expression with each column written as `c0`, `c1` and so on."""
    columns: dict[int, str]
    """The heading of each column that the expression names, by the column's index."""

    def choose_types(self, choices: Mapping[int, Sequence[pl.DataType]]) -> dict[int, pl.DataType]:
        """Return the first type for each column, of its `choices`, with which the SQL is valid.

        A file's cells have no types, so the expression shows whether `Store` in `Store = 12` is a
        number or a text.
        """
        first_error = None
        for types in islice(product(*choices.values()), _MAX_TYPINGS_TRIED):
            by_column = dict(zip(choices, types, strict=True))
            schema = {f"c{column}": dtype for column, dtype in by_column.items()}
            try:
                self.evaluate(pl.DataFrame(schema=schema | {"row": pl.UInt32()}).clear(1))
            except InputError as error:
                first_error = first_error or error
            else:
                return by_column
        assert first_error
        raise first_error

    def evaluate(self, operands: pl.DataFrame) -> pl.Series:
        """Return the expression's value for each row of a frame of `c0`, `c1` and so on."""
        try:
            values = operands.sql(f"SELECT ({self.sql}) AS value FROM self").to_series()
        except pl.exceptions.PolarsError as error:
            problem = re.sub(
                r"\bc(\d+)\b", self._heading, " ".join(str(error).split("\n\n")[0].split())
            )
            raise InputError(f"the SQL {self.text!r} cannot be evaluated: {problem}") from None
        return values if self.columns else values.new_from_index(0, operands.height)

    def _heading(self, name: re.Match[str]) -> str:
        """Return the heading for which a name such as `c4` stands in a message from Polars."""
        return self.columns.get(int(name[1]), name[0])

    def require_condition(self, values: pl.Series) -> None:
        """Raise unless the expression's values are true or false."""
        if values.dtype != pl.Boolean:
            raise InputError(
                f"--where needs a condition, such as Status <> 'void', but got {self.text!r}."
            )


def parse_expression(text: str, header: Sequence[str]) -> Expression:
    """Find the columns that an SQL expression names. Raises `InputError` for an unknown name."""
    tokens = list(_TOKEN.finditer(text))
    spellings = ["", *(token[0].lower() for token in tokens), ""]
    sql, columns, position, depth = "", [], 0, 0
    for token, before, after in zip(tokens, spellings, spellings[2:], strict=False):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token["sign"] in _FORBIDDEN_SIGNS or depth < 0:
            raise InputError(f"{text!r} is not a heading, nor SQL: it has a stray {token[0]}")
        name = _column_name(token, before, after)
        if name is not None:
            columns.append(_find_column(name, text, header))
            sql += f"{text[position : token.start()]}c{columns[-1]}"
            position = token.end()
    return Expression(text, sql + text[position:], {at: header[at] for at in columns})


def refuse_non_iso_dates(expression: Expression) -> None:
    """Raise for a date such as '03/04/2024' in a condition, which would be compared as text."""
    if literal := _NON_ISO_DATE.search(expression.text):
        raise InputError(f"--where: write the date {literal[0]} as 'YYYY-MM-DD'.")


def sql_name(heading: str) -> str:
    """Return a heading as SQL names it, which is in double quotation marks unless it is a word."""
    if re.fullmatch(r"[^\W\d]\w*", heading) and heading.lower() not in _KEYWORDS:
        return heading
    return '"' + heading.replace('"', '""') + '"'


def _column_name(token: re.Match[str], before: str, after: str) -> str | None:
    """Return the heading that a token names, or None if it is any other part of the SQL."""
    if token["quoted"] is not None or token["backticked"] is not None:
        return token["backticked"] or (token["quoted"] or "").replace('""', '"')
    word = token["word"]
    if word is None or word.lower() in _KEYWORDS:
        return None
    is_type = before in ("as", "::") or after.startswith("'")  # as in DATE '2024-01-31'
    is_date_part = before == "(" and after == "from" and word.lower() in ("year", "month", "day")
    is_function = after == "(" and word.lower() in _FUNCTIONS
    return None if is_type or is_date_part or is_function else word


def _find_column(name: str, text: str, header: Sequence[str]) -> int:
    """Return the one column that has a name which the SQL `text` uses, or raise `InputError`."""
    columns = find_heading(header, name)
    if len(columns) > 1:
        raise InputError(f"two columns are called {name!r}. Rename one of them in the file.")
    if columns:
        return columns[0]
    if re.search(rf"\b{re.escape(name)}\(", text):
        raise InputError(
            f"there is no column {text!r}, and {name} is not one of the SQL functions that work "
            f"on a single row: {', '.join(_FUNCTIONS)}."
        )
    is_sql = bool(re.search(r"""[*+=<>|'"]| [-/] """, text))
    missing = name if is_sql else text
    hint = suggest_choice(missing, filter(None, header))
    if is_sql:
        hint += """ In SQL, write a heading as "Unit price", and a text as 'web'."""
    raise InputError(f"there is no column {missing!r}. {hint}")
