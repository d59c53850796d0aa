"""Read a file of sales. Only the listed fields are ever selected from it."""

import polars as pl

from dyelot.feedback.summary import counted
from dyelot.remote.copies import local_copy
from dyelot.sales.columns import USUAL, find_columns
from dyelot.settings import Settings
from dyelot.tables.amounts import CURRENCY_CODES, parse_amounts
from dyelot.tables.dates import coarse, parse_dates
from dyelot.tables.fields import (
    Fields,
    identifier,
    plain,
    refuse_overflow,
    select_fields,
)
from dyelot.tables.read import open_table
from dyelot.tables.table import ROW, Table

_ORDER_FIELDS = ("date", "currency", "channel", "cancelled", "status")
_AMOUNTS = ("quantity", "price", "revenue", "discount")
_LARGEST = 1e12
_VOID = r"(?i)^(wc-)?(cancell?ed|void(ed)?|failed)$"

LINE = {
    "date": pl.Date(),
    "sku": pl.String(),
    "quantity": pl.Int64(),
    "revenue": pl.Float64(),
    **dict.fromkeys(("currency", "order_id", "channel"), pl.String()),
}
"""A line of a cancelled order has a null quantity: it only displaces that order's earlier lines."""


def read_sales(location: str, settings: Settings, notes: list[str]) -> pl.DataFrame:
    """Return a file's lines as `LINE`, or raise for the first that cannot be read."""
    sales = settings.sales
    fields = Fields(USUAL, sales.map)
    with (
        local_copy(location, settings.downloads) as path,
        open_table(path, fields.score, encoding=sales.encoding, name=location) as table,
    ):
        columns, shopify = find_columns(table, sales.map)
        rows = select_fields(table, columns)
        if shopify:  # an order's own fields stand on its first line only
            own = [field for field in _ORDER_FIELDS if field in columns]
            rows = rows.with_columns(pl.col(own).forward_fill().over("order_id"))
        amounts = [name for name in _AMOUNTS if name in columns]
        pointed = sales.decimal == "." or not (sales.decimal or _may_be_thousands(rows, amounts))
        lines = _compact(rows, columns, settings, plain_numbers=pointed)
        if any(lines[f"{name} text"].null_count() < lines.height for name in amounts):
            written = _compact(rows, columns, settings) if pointed else lines
            lines = _spelt_amounts(table, written, columns, sales.decimal)
        refuse_overflow(table, lines)
        lines = _without_total(table, lines, notes)
        for name in ["date", "quantity"][: 1 + ("quantity" in columns)]:
            for row in (
                lines.filter(pl.col(name).is_null())[ROW][:1] if lines[name].has_nulls() else ()
            ):
                raise table.fault(row, "it is empty", columns[name])
        spellings = _spellings(lines, "date")
        dates = parse_dates(
            table, spellings, columns["date"], order=sales.date_order, timezone=settings.timezone
        )
        return _finished(table, lines, dates, columns, sales.currency, notes)


def _may_be_thousands(rows: pl.LazyFrame, amounts: list[str]) -> bool:
    """Whether the first lines have amounts such as `24.000`, and none that settles the point."""
    texts = rows.head(1000).select(pl.lit("").alias("none"), *amounts).collect().unpivot()["value"]
    dotted = texts.filter(texts.str.contains(".", literal=True))
    return len(dotted) > 0 and dotted.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$").all()


def _compact(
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
    for name in columns.keys() & set(_AMOUNTS):
        number = pl.col(name).cast(pl.Int64 if name == "quantity" else pl.Float64, strict=False)
        shapes[name] = pl.when(number.abs() < _LARGEST, pl.lit(plain_numbers)).then(number)
        shapes[f"{name} text"] = pl.when(shapes[name].is_null()).then(name).cast(pl.Categorical)
    # Pushed down, the filter of empty rows would have every cell trimmed twice.
    flags = pl.QueryOptFlags(predicate_pushdown=False)
    return rows.with_columns(**shapes).collect(engine="streaming", optimizations=flags)


def _spelt_amounts(
    table: Table, lines: pl.DataFrame, columns: dict[str, int], decimal: str | None
) -> pl.DataFrame:
    names = [name for name in _AMOUNTS if name in columns]
    spellings = {columns[name]: _spellings(lines, f"{name} text") for name in names}
    read = parse_amounts(table, spellings, decimal)
    for name in names:
        text, found = pl.col(f"{name} text"), read[columns[name]]
        lines = lines.with_columns(_looked_up(text, found["text"], found["value"]).alias(name))
        wrong = (pl.col(name).abs() >= _LARGEST) | ((pl.col(name) % 1 != 0) & (name == "quantity"))
        for row, spelt in lines.filter(wrong).select(ROW, text).head(1).rows():
            what = "a whole number of units" if name == "quantity" else "a likely amount"
            raise table.fault(row, f"{spelt[:40]!r} is not {what}", columns[name])
        if name != "quantity" and found["currency"].is_not_null().any():
            stated = pl.col("currency") if "currency" in lines.columns else pl.lit(None, pl.String)
            symbols = _looked_up(text, found["text"], found["currency"])
            lines = lines.with_columns(currency=pl.coalesce(stated.cast(pl.String), symbols))
    return lines


def _spellings(lines: pl.DataFrame, name: str) -> pl.DataFrame:
    changes = (
        lines.lazy()
        .select(ROW, text=name)
        .filter(pl.col("text").ne_missing(pl.col("text").shift()))
    )
    return changes.group_by("text").agg(pl.col(ROW).min()).cast({"text": pl.String}).collect()


def _looked_up(text: pl.Expr, spellings: pl.Series, values: pl.Series) -> pl.Expr:
    codes = spellings.cast(pl.Categorical).to_physical()
    by_code = values.clear(int(codes.to_numpy().max(initial=0)) + 2).scatter(codes, values)
    return pl.lit(by_code).gather(text.to_physical().fill_null(len(by_code) - 1))


def _without_total(table: Table, lines: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Pass over a spreadsheet's closing row of totals."""
    for last in lines.tail(1).to_dicts():
        words = plain(" ".join(last[name] or "" for name in ("date", "sku")))
        sums = [name for name in ("quantity", "revenue") if last.get(name) is not None]
        adds_up = any(abs(float(lines[name].sum()) - 2 * last[name]) < 0.01 for name in sums)
        if words in ("total", "totals", "grandtotal", "sum", "totaal", "summe") or (
            not words and adds_up
        ):
            notes.append(f"{table.name}, {table.place(last[ROW])}: passed over as a row of totals.")
            return lines.head(-1)
    return lines


def _finished(
    table: Table,
    lines: pl.DataFrame,
    dates: pl.DataFrame,
    columns: dict[str, int],
    currency: str | None,
    notes: list[str],
) -> pl.DataFrame:
    def given(name: str) -> pl.Expr:
        return (
            pl.col(name)
            if name in lines.columns
            else pl.lit(None, pl.Float64 if name in _AMOUNTS else pl.String)
        )

    quantity = pl.col("quantity").cast(pl.Int64)
    if "quantity" not in columns:  # a line is one unit, sold or refunded
        quantity = 1 - 2 * (pl.coalesce(given("revenue"), given("price"), 0) < 0).cast(pl.Int64)
    money = pl.coalesce(
        given("revenue"), quantity * given("price") - given("discount").fill_null(0)
    )
    money = pl.when(quantity < 0).then(-money.abs()).otherwise(money)  # however a refund is signed
    cancelled = given("cancelled").is_not_null() | given("status").cast(
        pl.Int8, strict=False
    ).eq_missing(1)
    if columns.keys() & {"cancelled", "status"} and (count := lines.select(cancelled.sum()).item()):
        notes.append(f"{table.name}: {counted(count, 'line')} of cancelled orders left out.")
    if lines.is_empty():
        notes.append(f"{table.name} has no lines.")
    found = lines.lazy().select(
        date=_looked_up(pl.col("date"), dates["text"], dates["date"]),
        sku="sku",
        quantity=pl.when(~cancelled).then(quantity),
        revenue=money.round(9) + 0.0,
        currency=given("currency").cast(pl.Categorical),
        order_id=given("order_id"),
        channel=given("channel").cast(pl.Categorical),
    )
    spelt = (
        lines.lazy()
        .select(given("currency").unique().drop_nulls().cast(pl.String))
        .collect()
        .to_series()
    )
    codes = spelt.str.to_uppercase().replace(CURRENCY_CODES)
    if currency:  # a bare sign stands for the currency that the user named
        codes = codes.replace(["$", "KR", "KR.", "¥"], currency.upper())
    usual = (
        codes[0]
        if codes.n_unique() == 1 and "currency" not in columns
        else currency and currency.upper()
    )
    named = _looked_up(pl.col("currency"), spelt, codes.cast(pl.Categorical)).fill_null(
        pl.lit(usual, pl.Categorical)
    )
    return found.with_columns(currency=named).collect(engine="streaming")
