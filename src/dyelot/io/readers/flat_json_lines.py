"""A fast path for JSON Lines whose objects are flat, and all have the same keys in the same order.

Polars parses such a file many times faster than Python does. It respells numbers, which may be
ids, so their text is taken from the lines themselves.
"""

import re
from pathlib import Path

import polars as pl

from dyelot.io.readers import limits
from dyelot.io.readers.table import Table, with_positional_columns

_MAX_KEYS = 60  # a wider pattern compiles slowly
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"
_PLAIN_KEY = re.compile(r"[\w .()-]+")


def read_flat_json_lines(path: Path, file_name: str, keys: list[str]) -> Table | None:
    """Return the table, or None unless every line has just these keys with plain values.

    A plain value is a string, null, or a number without an exponent.
    """
    if not 0 < len(keys) <= min(_MAX_KEYS, limits.MAX_FIELDS) or not all(
        map(_PLAIN_KEY.fullmatch, keys)
    ):
        return None
    names = [f'"{pl.escape_regex(key)}" ?: ?' for key in keys]
    whole_object = r"^\{ ?" + ", ?".join(f"{name}(?:{_STRING}|{_NUMBER}|null)" for name in names)
    line = pl.col("line")
    is_plain = line.str.contains(whole_object + r" ?\}$")
    try:
        lines = pl.scan_lines(path, name="line", glob=False)
        checks = lines.select(
            is_plain=(is_plain & (line.str.len_bytes() <= limits.MAX_LINE_BYTES)).all(),
            cells=pl.len().cast(pl.Int64) * len(keys),
        )
        all_plain, cells = checks.collect().row(0)
        if not all_plain or cells > limits.MAX_RECORD_CELLS:
            return None
        rows = pl.read_ndjson(path.read_bytes(), schema=dict.fromkeys(keys, pl.String))
    except pl.exceptions.PolarsError:
        return None
    # No string can hold a comma or a brace that is followed by an unescaped key.
    spellings = {
        key: line.str.extract(rf"[{{,] ?{name}({_NUMBER})")
        for key, name in zip(keys, names, strict=True)
        if rows[key].str.contains(r"^-?[0-9]").any()
    }
    numbers = lines.select(**spellings).collect()
    rows = rows.with_columns(numbers[key].fill_null(rows[key]) for key in spellings)

    def decimal_rows(column: int) -> pl.Series:
        texts = numbers.get_column(keys[column], default=pl.Series(dtype=pl.String))
        return texts.str.contains(".", literal=True).arg_true()

    return Table(
        file_name,
        keys,
        with_positional_columns(rows.lazy()),
        lambda row: f"line {row + 1}",
        has_typed_cells=True,
        number_rows=decimal_rows,
    )
