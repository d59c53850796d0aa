"""Leave out the rows that only sum others, and the text around a table.

A sum alone never removes a line with a SKU: among thousands, many are such a sum by chance.
"""

import polars as pl

from dyelot.io.readers.table import ROW
from dyelot.retail.sales.cells import AMOUNTS
from dyelot.retail.sales.sheet import SalesSheet

_WORDS = ["total", "sum", "gesamt", "totaal", "ergebnis", "all "]
_TOTAL = (
    r"((grand|sub|daily|day|weekly|week|monthly|month|sous|overall)[ -]?)?(totals?|totale|totaal)"
    r"|sum|summary|(zwischen|gesamt|tages|end)?(summe|ergebnis)|gesamt|(eind|sub)totaal"
    r"|all (products|items|skus)"
)
ONLY_TOTAL = rf"(?i)^\W*({_TOTAL})( (général|general|generale))?\W*$"
WITH_TOTAL = rf"(?i)^\W*({_TOTAL})[\s:]|\s({_TOTAL})\W*$"
_RETURNS = r"(?i)^\W*(returns|refunds|credit notes|retouren|retours)\W*$"
_HABIT = 0.8  # of the rows without a SKU: if so many are sums, they are so on purpose
_CAUSE = "as totals"


def without_totals(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """Drop totals, whether they stand above or below their lines, and rows of mere text."""
    odd = _odd_rows(cells)
    if odd.is_empty():
        return cells
    _refuse_block_of_returns(sheet, cells, odd)
    odd = _with_sums(cells, odd)
    _refuse_doubts(sheet, odd)
    totals = odd.filter(_is_total(odd))["place"]
    text = odd.filter("is_text")["place"]
    place = pl.int_range(pl.len(), dtype=pl.UInt32)
    sheet.reading.leave_out("of text around the table", len(text))
    sheet.reading.leave_out(_CAUSE, len(totals))
    if len(totals) + len(text) == 0:
        return cells
    return cells.filter(~place.is_in(pl.concat([totals, text]).implode()))


def _refuse_block_of_returns(sheet: SalesSheet, cells: pl.DataFrame, odd: pl.DataFrame) -> None:
    """Raise for a title such as `Returns` above lines that look like sales."""
    named = (pl.col(name).cast(pl.String).str.contains(_RETURNS) for name in ("date", "sku"))
    titles = odd.filter("is_text", pl.any_horizontal(named))
    if titles.is_empty():
        return
    below = cells.slice(titles["place"][0] + 1)
    is_signed = any((below[name] < 0).any() for name in AMOUNTS if name in below.columns)
    if below.height and not is_signed:
        raise sheet.table.error_at(
            titles[ROW][0],
            "the lines below it may be returns. If so, make their quantities negative.",
        )


def _odd_rows(cells: pl.DataFrame) -> pl.DataFrame:
    """Return the rows that may be no lines, with their `place`, and what they call themselves."""
    date, sku = pl.col("date"), pl.col("sku")
    spellings = cells["date"].unique().drop_nulls().cast(pl.String)
    odd_dates = spellings.filter(spellings.str.contains_any(_WORDS, ascii_case_insensitive=True))
    is_odd = (
        date.is_null()
        | sku.is_null()
        | date.is_in(odd_dates.to_list())
        | sku.str.contains_any(_WORDS, ascii_case_insensitive=True)
    )
    marks = cells.lazy().select(is_odd).collect(engine="streaming").to_series()
    odd = cells.filter(marks).with_columns(place=marks.arg_true())

    def says(pattern: str) -> pl.Expr:
        found = (pl.col(name).cast(pl.String).str.contains(pattern) for name in ("date", "sku"))
        return pl.any_horizontal(found).fill_null(False)

    amounts = [name for name in AMOUNTS if name in cells.columns]
    has_amount = pl.any_horizontal(pl.lit(False), *(pl.col(n).is_not_null() for n in amounts))
    has_price = pl.col("price").is_not_null() if "price" in amounts else pl.lit(False)
    is_whole_line = has_price & sku.is_not_null() & date.is_not_null()
    is_short_date = date.cast(pl.String).str.contains(r"^[\d\W]+$|^\S+ ?\S* ?\d\S*$")
    return odd.with_columns(
        is_only_total=says(ONLY_TOTAL),
        has_total=says(WITH_TOTAL) & ~is_whole_line,
        has_price=has_price,
    ).with_columns(
        # A date by itself heads the lines of its day, and a line without amounts may be one unit.
        is_text=~has_amount
        & ~pl.col("is_only_total")
        & (sku.is_null() | (date.is_null() & pl.lit(bool(amounts))))
        & ~(is_short_date.fill_null(False) & sku.is_null()),
        may_sum=has_amount
        & (
            pl.col("is_only_total")
            | pl.col("has_total")
            | (sku.is_null() & (~has_price | date.is_null()))
        ),
    )


def _with_sums(cells: pl.DataFrame, odd: pl.DataFrame) -> pl.DataFrame:
    """Add `summed`: how many lines a row adds up, just above or below it, or else zero.

    The lines run to any other such row or to either end, so that totals of totals are found too.
    """
    measures = [name for name in ("quantity", "revenue") if name in cells.columns]
    candidates = odd.filter("may_sum")
    if candidates.is_empty() or not measures:
        return odd.with_columns(summed=0, measures=0)
    is_line = ~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(candidates["place"].implode())
    cents = {name: (pl.col(name).fill_null(0) * 100).round().cast(pl.Int64) for name in measures}
    running = cells.select(
        pl.when(is_line).then(1).otherwise(0).cum_sum().alias("lines"),
        *(pl.when(is_line).then(cents[n]).otherwise(0).cum_sum().alias(n) for n in measures),
    )
    at = running[candidates["place"]]
    edges = pl.concat([running.clear(1).fill_null(0), at, running.tail(1)])
    found = []
    for stated in (measures, *([name] for name in measures if len(measures) > 1)):
        has_just_these = pl.all_horizontal(
            pl.col(name).is_not_null() == (name in stated) for name in measures
        )
        own = candidates.select("place", has_just_these.alias("fits"), **cents)
        for side in (-1, 1):
            wanted = own.select("place", "fits", from_line=at["lines"]).with_columns(
                (at[name] + side * own[name]).alias(name) for name in stated
            )
            met = wanted.filter("fits").join(edges.unique(stated), on=stated)
            summed = side * (pl.col("lines") - pl.col("from_line"))
            found.append(met.select("place", summed=summed, measures=len(stated)))
    sums = pl.concat(found).filter(pl.col("summed") > 0).group_by("place").max()
    return odd.join(sums, on="place", how="left").with_columns(
        pl.col("summed", "measures").fill_null(0)
    )


def _unlabelled() -> pl.Expr:
    return pl.col("may_sum") & ~pl.col("is_only_total") & ~pl.col("has_total")


def _is_total(odd: pl.DataFrame) -> pl.Expr:
    adds_up = pl.col("summed") > 0
    unlabelled = odd.filter(_unlabelled())
    sums = unlabelled.filter(adds_up)
    is_telling = (sums["summed"] > 1).any() or (sums["measures"] > 1).all()
    is_habit = sums.height >= max(2, _HABIT * unlabelled.height) and is_telling
    is_plainly_one = (pl.col("summed") > 1) & (pl.col("measures") > 1)
    if unlabelled.height > 1 and sums.height < (1 - _HABIT) * unlabelled.height:
        is_plainly_one = pl.lit(False)  # among so many lines without a SKU, it is chance
    is_sure = pl.col("has_total") | pl.col("date").is_null() | is_plainly_one | pl.lit(is_habit)
    return pl.col("is_only_total") | (pl.col("may_sum") & adds_up & is_sure)


def _refuse_doubts(sheet: SalesSheet, odd: pl.DataFrame) -> None:
    """A row that calls itself a total and is no sum, or a lone one that is and does not."""
    left = odd.filter(~_is_total(odd), "may_sum")
    labelled = left.filter("has_total", ~pl.col("has_price"))
    if labelled.height and odd.filter("has_total", pl.col("summed") > 0).height:
        raise sheet.table.error_at(
            labelled[ROW][0],
            "it looks like the file's other totals, but is not the sum of its lines. Correct or "
            "remove it.",
        )
    unlabelled = odd.filter(_unlabelled())
    if unlabelled.height == 1 and left.filter(_unlabelled(), pl.col("summed") > 1).height:
        raise sheet.table.error_at(
            unlabelled[ROW][0],
            "it has no SKU, and is the sum of its neighbours, so it may be a total or a sale. "
            "Write 'Total' or a SKU in it.",
        )
