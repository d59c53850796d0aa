"""Leave out the rows that only sum other rows, and the text around a table.

A sum alone never removes a line with a SKU, because among thousands many are such a sum by chance.
"""

import polars as pl

from dyelot.io.readers.table import ROW
from dyelot.io.readings.checks import may_say_total, total_pattern
from dyelot.io.readings.feed_file import FeedFile

_MIN_HABIT = 0.8  # if this share of the rows without a SKU are sums, they are so on purpose
_ADDS_UP = pl.col("summed") > 0
_IS_UNLABELLED = pl.col("may_sum") & ~pl.col("is_only_total") & ~pl.col("has_total")


def drop_totals(file: FeedFile) -> None:
    """Drop the totals, whether they stand above or below their lines, and the rows of mere text."""
    odd = _odd_rows(file)
    if odd.is_empty():
        return
    _refuse_block_of_returns(file, odd)
    odd = _with_sums(file, odd)
    is_marked = pl.col("has_total") | pl.col("date").is_null()
    has_bare_totals = _has_bare_totals(file, odd.filter(_IS_UNLABELLED))
    is_total = pl.col("is_only_total") | (_ADDS_UP & (is_marked | pl.lit(has_bare_totals)))
    if odd.filter("has_total", _ADDS_UP).height:
        file.bad_lines.add(
            odd.filter(~is_total, "may_sum", "has_total", ~pl.col("has_price")),
            "it looks like the file's other totals, but is not the sum of its lines",
        )
    for cause, unwanted in ("of text around the table", pl.col("is_text")), ("as totals", is_total):
        if (rows := odd.filter(unwanted)).height:
            file.drop_rows(pl.col(ROW).is_in(rows[ROW].implode()), cause)


def _refuse_block_of_returns(file: FeedFile, odd: pl.DataFrame) -> None:
    """Raise for a title such as `Returns` above lines that look like sales."""
    title = pl.coalesce("sku", pl.col("date").cast(pl.String))
    titles = odd.filter("is_text").select(ROW, "place", title=title).drop_nulls("title")
    for row, place, text in titles.unique("title", keep="first").rows():
        if text not in file.vocabulary.words("returns_title") or file.has("return_flag"):
            continue
        below = file.rows.slice(place + 1)
        if below.height and not any((below[name] < 0).any() for name in file.number_fields()):
            raise file.table.error_at(
                row,
                "the lines below it may be returns, and no option can tell them from the sales "
                "above. Make their quantities negative, or remove this title.",
            )


def _odd_rows(file: FeedFile) -> pl.DataFrame:
    """Return the rows that may be no lines, with their `place` and what they call themselves."""
    rows, amounts = file.rows, file.number_fields()
    date, sku = pl.col("date"), pl.col("sku")
    only_total, with_total = (
        total_pattern(file.vocabulary, alone=alone) for alone in (True, False)
    )
    dates = rows["date"].unique().drop_nulls().cast(pl.String)
    is_odd = (
        date.is_null()
        | sku.is_null()
        | date.is_in(dates.filter(dates.str.contains(with_total)).to_list())
        | may_say_total(sku, file.vocabulary)
    )
    marks = rows.lazy().select(is_odd).collect(engine="streaming").to_series()
    odd = rows.filter(marks).with_columns(place=marks.arg_true())

    def says(pattern: str) -> pl.Expr:
        found = (pl.col(name).cast(pl.String).str.contains(pattern) for name in ("date", "sku"))
        return pl.any_horizontal(found).fill_null(False)

    has_amount = pl.any_horizontal(pl.lit(False), *(pl.col(n).is_not_null() for n in amounts))
    has_price = pl.col("price").is_not_null() if file.has("price") else pl.lit(False)
    is_whole_line = has_price & sku.is_not_null() & date.is_not_null()
    is_short_date = date.cast(pl.String).str.contains(r"^[\d\W]+$|^\S+ ?\S* ?\d\S*$")
    return odd.with_columns(
        is_only_total=says(only_total),
        has_total=says(with_total) & ~is_whole_line,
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


def _with_sums(file: FeedFile, odd: pl.DataFrame) -> pl.DataFrame:
    """Add `summed`: how many lines a row adds up, just above or below it, or else zero.

    The lines run to any other such row or to either end, so that totals of totals are found too.
    """
    measures = [field for field in map(file.chosen, ("quantity", "revenue")) if field]
    candidates = odd.filter("may_sum")
    if candidates.is_empty() or not measures:
        return odd.with_columns(summed=0, measures=0)
    is_line = ~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(candidates["place"].implode())
    cents = {name: (pl.col(name).fill_null(0) * 100).round().cast(pl.Int64) for name in measures}
    running = file.rows.select(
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


def _has_bare_totals(file: FeedFile, unlabelled: pl.DataFrame) -> bool:
    """Return whether a dated row with no SKU and no label is a total if it sums its neighbours.

    The reading's `subtotals` says so. It is decided by the first file that has such a row.
    """
    sums = unlabelled.filter(_ADDS_UP)
    if file.given.subtotals is not None or not unlabelled["date"].count():
        return bool(file.reading.subtotals)
    of_several, in_both = sums["summed"] > 1, sums["measures"] > 1
    share = sums.height / unlabelled.height
    is_habit = sums.height >= 2 and share >= _MIN_HABIT and (of_several.any() or in_both.all())
    is_plain = (of_several & in_both & sums["date"].is_not_null()).any() and share >= 1 - _MIN_HABIT
    is_lone_doubt = unlabelled.height == 1 and of_several.any()
    if file.reading.subtotals is None and (is_habit or is_plain or not is_lone_doubt):
        file.reading.subtotals = is_habit or is_plain
    elif not file.reading.subtotals and (is_habit or is_plain or is_lone_doubt):
        raise file.table.error_at(
            sums[ROW][0],
            "it has no SKU, and is the sum of its neighbours. If such rows are totals, pass "
            "--subtotals. If they are sales, pass --no-subtotals.",
        )
    return bool(file.reading.subtotals)
