"""Give every line of sales a quantity, and raise if the quantity's column is in doubt."""

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import join_words
from dyelot.io.readers.amounts import try_parse_amounts
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import map_flag
from dyelot.io.readings.headings import fields_named_by
from dyelot.io.readings.rows import column_words, distinct_words, use_source
from dyelot.io.readings.suggestions import likely_columns
from dyelot.retail.sales.arithmetic import money_fields
from dyelot.retail.sales.returns import RETURNED

_MAX_USUAL_UNITS = 1000  # in most lines of a column that could be a quantity
_FEW_UNITS = 4  # an amount that is mostly this small may be a quantity
_MAX_SUGGESTED = 3


def could_be_units(values: pl.Series) -> bool:
    """Return whether a column's numbers are whole, and mostly small."""
    is_mostly_small = 2 * (values.abs() <= _MAX_USUAL_UNITS).sum() > values.count()
    return is_mostly_small and (values % 1 == 0).all()


def is_net_quantity(file: FeedFile) -> bool:
    """Return whether the quantity's heading says that refunds have been taken off it."""
    heading = file.source("quantity") if file.has("quantity") else ""
    return "net_quantity" in fields_named_by(heading, file.vocabulary)


def settle_quantity(file: FeedFile) -> None:
    """Give the rows a `quantity`. Without a source for it, a line is one unit, sold or refunded."""
    if file.has("quantity"):
        _refuse_zeros(file)
        _make_sales_positive(file)
        return
    if not file.is_given("quantity"):
        _refuse_possible_quantities(file)
        _refuse_units_as_revenue(file)
        _divide_total_by_price(file)
    if not file.has("quantity"):
        money = money_fields(file)
        is_refund = pl.coalesce(money) < 0 if money else pl.lit(False)
        file.rows = file.rows.with_columns(quantity=pl.when(is_refund).then(-1).otherwise(1))
        file.summary.columns["quantity"] = "one unit a line"


def _refuse_zeros(file: FeedFile) -> None:
    """Raise for a quantity that is zero on every line, though money was taken on each."""
    money, rows = money_fields(file), file.rows
    if rows.height < 2 or not money or file.column("quantity") is None or file.preset:
        return
    if rows["quantity"].min() == rows["quantity"].max() == 0 and (rows[money[0]] > 0).all():
        likeliest = [map_flag("quantity", h) for h in likely_columns(file, "quantity")]
        raise InputError(
            f"{file.name}: the quantity {file.source('quantity')!r} is zero on every line. Pass "
            f"{next(iter(likeliest), '--map quantity=COLUMN')}, or if each line is one unit, "
            f"{map_flag('quantity')}."
        )


def _make_sales_positive(file: FeedFile) -> None:
    """Negate the quantity of a ledger of stock, in which a sale is units out and money in."""
    money = money_fields(file)
    if not (file.has("type") and money) or file.is_decided("quantity"):
        return
    is_units_out = (pl.col("quantity") < 0) & (pl.col(money[0]) > 0)
    if file.rows.select(is_units_out.filter(~pl.col(RETURNED)).mean() > 0.5).item():
        use_source(file, "quantity", f"-{file.source_as_sql('quantity')}")


def _refuse_possible_quantities(file: FeedFile) -> None:
    """Raise if an unused column of small whole numbers, not all 1, could be the quantity."""
    words, header = file.vocabulary.words, file.table.header
    headings = [
        heading
        for heading in likely_columns(file, "quantity")
        if not (words("other_money").found_in(heading) or words("vague_price").found_in(heading))
        and not fields_named_by(heading, file.vocabulary)
    ]
    doubtful = []
    for column, cells in column_words(file, map(header.index, headings)).items():
        first = file.sample(column).numbers
        values = try_parse_amounts(pl.Series(distinct_words(cells), dtype=pl.String))
        if first is not None and could_be_units(first) and (values is None or (values != 1).any()):
            doubtful.append(header[column])
    if doubtful:
        raise InputError(
            f"{file.name} has no column that is named like a quantity, but "
            f"{join_words([*map(repr, doubtful[:_MAX_SUGGESTED])], 'or')} could be one. If so, "
            f"pass {map_flag('quantity', doubtful[0])}. If each line is one unit, pass "
            f"{map_flag('quantity')}."
        )


def _refuse_units_as_revenue(file: FeedFile) -> None:
    """Raise for a `Sales` or an `Amount` of small whole numbers, which may be the quantity."""
    if not file.has("revenue") or file.is_stated("revenue") or file.has_currency("revenue"):
        return
    heading, rows = file.source("revenue"), file.rows
    values, is_sales = rows["revenue"].abs(), heading in file.vocabulary.words("sales_title")
    if file.has("price"):
        is_small = 2 * (values < rows["price"].abs() / 2).sum() > values.count()
    else:
        is_small = is_sales or 2 * (values <= _FEW_UNITS).sum() > values.count()
    is_vague = is_sales or heading in file.vocabulary.words("vague_total")
    if is_vague and is_small and (values > 1).any() and (values % 1 == 0).all():
        raise InputError(
            f"{file.name}: {heading!r} has only whole numbers, so it may be units or money. Say "
            f"which with {map_flag('quantity', heading)} or {map_flag('revenue', heading)}."
        )


def _divide_total_by_price(file: FeedFile) -> None:
    """Work out the quantity if the total is a whole multiple of the price, at times above 1."""
    if len(money := money_fields(file)) < 2:
        return
    ratios = (file.rows[money[0]] / file.rows["price"]).abs()
    ratios = ratios.filter(ratios.is_finite())
    if not (ratios > 1.5).any():
        return
    if not ((ratios - ratios.round()).abs() < 0.01).all():
        raise InputError(
            f"{file.name} has no quantity, yet {file.source(money[0])!r} is often far more than "
            f"{file.source('price')!r}. Name the column with --map quantity=COLUMN, or if each "
            f"line is one unit, pass {map_flag('quantity')}."
        )
    total, price = map(file.source_as_sql, money)
    ratio = f"ROUND({total} / NULLIF(ABS({price}), 0), 1)"
    use_source(file, "quantity", f"COALESCE(NULLIF({ratio}, 0), 1)")
