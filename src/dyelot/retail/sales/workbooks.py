"""Keep a workbook's merged amounts and its other sheets from counting as sales."""

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.table import ROW, SHEET, Table

_SAME_ON_EACH_LINE = ("price",)  # amounts that a merged cell may give to many lines
_RETURNS_SHEET = r"(?i)\b(returns?|refunds?|credit notes|retouren|retours)\b"
_OTHER_SHEET = (
    r"(?i)^(stock|inventory|purchases|purchase orders|deliveries|budget|forecasts?|targets?)\b"
)


def with_merged_amounts_once(
    table: Table, cells: pl.DataFrame, amounts: dict[str, int]
) -> pl.DataFrame:
    """Keep an amount that is merged over several lines from counting on each."""
    for name, column in amounts.items():
        if column not in table.merged_rows or name in _SAME_ON_EACH_LINE:
            continue
        is_copy = pl.col(ROW).is_in(table.merged_rows[column])
        copies = cells.filter(is_copy, pl.col(name).is_not_null())
        if name in ("quantity", "revenue") and not copies.is_empty():
            raise table.error_at(
                copies[ROW][0],
                f"the cell is merged with the one above, so it could be each line's {name} or "
                f"their sum. Give each line its own, or pass --map {name}=COLUMN.",
                column,
            )
        cells = cells.with_columns(pl.when(~is_copy).then(name).alias(name))
    return cells


def refuse_other_sheets(table: Table, cells: pl.DataFrame) -> None:
    """Raise for a sheet that has the columns of sales, and a name which says that it holds none."""
    if SHEET not in cells.columns:
        return
    title = pl.col(SHEET)
    signed = [pl.col(name) < 0 for name in ("quantity", "revenue") if name in cells.columns]
    sheets = cells.group_by(SHEET, maintain_order=True).agg(
        has_returns=signed[0].any() if signed else False
    )
    unsigned_returns = title.str.contains(_RETURNS_SHEET) & ~pl.col("has_returns")
    others = sheets.filter(unsigned_returns | title.str.contains(_OTHER_SHEET))
    if not others.is_empty():
        raise InputError(
            f"{table.name}: the sheet {others[SHEET][0]!r} would count as sales, which its name "
            "says it is not. Hide it, or if it holds returns, make its quantities negative."
        )
