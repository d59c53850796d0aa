"""Collect the cells of a file of sales in small types, with its amounts as numbers."""

import polars as pl

from dyelot.settings import Settings
from dyelot.tables.amounts import parse_amounts
from dyelot.tables.dates import coarse
from dyelot.tables.fields import (
    identifier,
)
from dyelot.tables.spellings import distinct_spellings, looked_up
from dyelot.tables.table import ROW, Table

AMOUNTS = ("quantity", "price", "revenue", "discount")
_LARGEST = 1e12
_VOID = r"(?i)^(wc-)?(cancell?ed|void(ed)?|failed)$"


def may_be_thousands(rows: pl.LazyFrame, amounts: list[str]) -> bool:
    """Whether the first lines have amounts such as `24.000`, and none that settles the point."""
    texts = rows.head(1000).select(pl.lit("").alias("none"), *amounts).collect().unpivot()["value"]
    dotted = texts.filter(texts.str.contains(".", literal=True))
    return len(dotted) > 0 and dotted.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$").all()


def compact(
    rows: pl.LazyFrame, columns: dict[str, int], settings: Settings, *, plain_numbers: bool = False
) -> pl.DataFrame:
    """Collect in small types. Where an amount is not read as a plain number, its text is kept."""
    shapes = {
        name: pl.col(name).cast(pl.Categorical) for name in columns.keys() & {"currency", "channel"}
    }
    shapes |= {name: pl.col(name).str.contains(_VOID) for name in columns.keys() & {"status"}}
    shapes["date"] = coarse(pl.col("date"), zoned=settings.timezone is not None).cast(
        pl.Categorical
    )
    shapes |= {name: identifier(pl.col(name)) for name in columns.keys() & {"sku", "order_id"}}
    for name in columns.keys() & set(AMOUNTS):
        number = pl.col(name).cast(pl.Int64 if name == "quantity" else pl.Float64, strict=False)
        shapes[name] = pl.when(number.abs() < _LARGEST, pl.lit(plain_numbers)).then(number)
        shapes[f"{name} text"] = pl.when(shapes[name].is_null()).then(name).cast(pl.Categorical)
    # Pushed down, the filter of empty rows would have every cell trimmed twice.
    flags = pl.QueryOptFlags(predicate_pushdown=False)
    return rows.with_columns(**shapes).collect(engine="streaming", optimizations=flags)


def spelt_amounts(
    table: Table, lines: pl.DataFrame, columns: dict[str, int], decimal: str | None
) -> pl.DataFrame:
    names = [name for name in AMOUNTS if name in columns]
    spellings = {columns[name]: distinct_spellings(lines, f"{name} text") for name in names}
    read = parse_amounts(table, spellings, decimal)
    for name in names:
        text, found = pl.col(f"{name} text"), read[columns[name]]
        lines = lines.with_columns(looked_up(text, found["text"], found["value"]).alias(name))
        wrong = (pl.col(name).abs() >= _LARGEST) | ((pl.col(name) % 1 != 0) & (name == "quantity"))
        for row, spelt in lines.filter(wrong).select(ROW, text).head(1).rows():
            what = "a whole number of units" if name == "quantity" else "a likely amount"
            raise table.fault(row, f"{spelt[:40]!r} is not {what}", columns[name])
        if name != "quantity" and found["currency"].is_not_null().any():
            stated = pl.col("currency") if "currency" in lines.columns else pl.lit(None, pl.String)
            symbols = looked_up(text, found["text"], found["currency"])
            lines = lines.with_columns(currency=pl.coalesce(stated.cast(pl.String), symbols))
    return lines
