"""Mark the lines that are returns or were called off, by their statuses, flags and signs."""

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.amounts import try_parse_amounts
from dyelot.io.readings import statuses
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import flag, map_flag
from dyelot.io.readings.reading import status_key
from dyelot.io.readings.rows import distinct_words, says_yes, use_source
from dyelot.io.readings.samples import yes_or_no
from dyelot.io.readings.words import split_words
from dyelot.io.select import sql_text
from dyelot.retail.sales.arithmetic import money_fields

RETURNED, VOID, CAME_BACK = "is_return", "is_void", "came_back"
"""The columns that mark a return, however it is signed, a line that was called off, and a sale
whose units all came back."""
_QUANTITY = pl.col("quantity")


def mark_returns(file: FeedFile, is_return: pl.Expr) -> None:
    """Mark more lines as returns, besides those that are marked already."""
    file.rows = file.rows.with_columns(pl.col(RETURNED) | is_return.fill_null(False))


def mark_returns_and_voids(file: FeedFile) -> None:
    """Complete the column `RETURNED`, and add `VOID` and `CAME_BACK`."""
    _settle_flag_or_count(file, "cancelled", "cancelled_quantity")
    _settle_flag_or_count(file, "returned", "refunded_quantity")
    _propose_returns_by_money(file)
    if file.has("return_flag"):
        mark_returns(file, says_yes(file, "return_flag"))
    came_back = _is_flagged(file, "returned", "returned") if file.has("returned") else pl.lit(False)
    file.rows = file.rows.with_columns(came_back.alias(CAME_BACK))
    voids = [_is_flagged(file, "cancelled", name) for name in file.columns_of("cancelled")]
    for field in ("status", "payment_status", "line_status"):
        for name, source in file.columns_of(field).items():
            voids.append(_apply_statuses(file, name, source))
    is_void = pl.any_horizontal(pl.lit(False), *voids).fill_null(False)
    file.rows = file.rows.with_columns(is_void.alias(VOID))
    file.summary.leave_out(
        "of cancelled, refunded or unfinished orders", int(file.rows[VOID].sum())
    )


def _settle_flag_or_count(file: FeedFile, field: str, count_field: str) -> None:
    """Decide whether a column such as `Returned` says yes or no, counts units, or holds money."""
    if not file.has(field) or file.is_decided(field):
        return
    heading, cells = file.source(field), file.rows[field]
    if field == "returned" and (file.has(count_field) or file.has("net_quantity")):
        file.forget(field, "another column has the returns")
        return
    texts = cells.cast(pl.String).replace("-", None)
    counts, units = try_parse_amounts(texts), file.rows["quantity"].abs()
    if counts is None or not counts.abs().sum():
        if counts is not None or not texts.count():
            file.leave_open(field)
        return
    is_named_as_flag = field == "cancelled" or not {"is", "flag"}.isdisjoint(split_words(heading))
    is_zero_or_one = counts.is_in([0.0, 1.0]).all()
    if is_zero_or_one and (is_named_as_flag or (units.filter(counts == 1) == 1).all()):
        if not is_named_as_flag:
            file.leave_open(field)
    elif (counts % 1 != 0).any() or texts.str.contains(r"\p{Sc}").any():
        file.forget(field, "money, and not units")
    elif (counts.abs() > units).any() or file.has(count_field):
        raise InputError(
            f"{file.name}: {heading!r} may be units or money. If it is units, pass "
            f"{map_flag(count_field, heading)}. To leave it out, pass {flag('ignore', heading)}."
        )
    elif is_zero_or_one:
        raise InputError(
            f"{file.name}: a 1 under {heading!r} may mean one unit or the whole line. If it is one "
            f"unit, {counts.sum():,.0f} came back in all: pass {map_flag(count_field, heading)}. "
            f"If it is the line, {(counts * units).sum():,.0f} came back: pass "
            f"{map_flag(field, heading)}."
        )
    else:
        file.decide(field, *file.sources[field][1:])
        use_source(file, count_field, heading)
        if others := file.sources.get(field):
            use_source(file, field, *others)


def _is_flagged(file: FeedFile, field: str, name: str) -> pl.Expr:
    """Return whether each cell of a flag says yes, as a date or a reason does too.

    A number above 1, or a word such as `Pending`, is neither yes nor no, and makes a bad line.
    """
    vocabulary = file.vocabulary
    yes: list[str] = []
    unclear: list[str] = []
    for word in distinct_words(file.rows[name]):
        answer = yes_or_no(word, vocabulary)
        if answer is None and statuses.status_meaning(word, vocabulary) == "sale":
            answer = False if vocabulary.words("takes_off").found_in(word) else None
        elif answer is None and not (word.isdecimal() and len(word) < len("20240131")):
            answer = True
        if answer is not False:
            (yes if answer else unclear).append(word)
    if unclear:
        source = file.columns_of(field)[name]
        reason = (
            f"{source!r} says neither yes nor no. To do without it, pass {flag('ignore', source)}"
        )
        file.mark_bad(pl.col(name).is_in(unclear), reason)
    return pl.col(name).is_in(yes).fill_null(False)


def _propose_returns_by_money(file: FeedFile) -> None:
    """If no quantity is negative, take a line with negative money for a return."""
    money, rows = money_fields(file), file.rows
    if not money or file.preset or file.has("return_flag") or file.is_decided("return_flag"):
        return
    negative = rows.select("sku", "quantity", RETURNED).filter(rows[money[0]] < 0)
    skus = negative.filter(_QUANTITY > 0, ~pl.col(RETURNED))["sku"].drop_nulls().unique().sort()
    vouchers = [sku for sku in skus if file.vocabulary.words("not_a_product").found_in(sku)]
    if len(skus) == len(vouchers):
        return
    if (rows["quantity"] < 0).any():
        file.decide("return_flag")
        return
    condition = f"{file.source_as_sql(money[0])} < 0 AND {file.source_as_sql('sku')} IS NOT NULL"
    if vouchers:
        condition += (
            f" AND {file.source_as_sql('sku')} NOT IN ({', '.join(map(sql_text, vouchers))})"
        )
    use_source(file, "return_flag", condition)


def _apply_statuses(file: FeedFile, name: str, source: str) -> pl.Expr:
    """Mark the returns that a column of statuses shows, and return whether it voids each line.

    A refunded row is itself the return if it is negative, or if another row of its order has the
    sale. Otherwise it is void, unless its order takes it off in another column or row.
    """
    if not file.has("order_id"):
        _settle_refunds_in_pairs(file, name, source)
    meanings = statuses.read_statuses(file, name, source, _QUANTITY)

    def means(meaning: str) -> pl.Expr:
        return pl.col(name).is_in(statuses.words_meaning(meanings, meaning))

    mark_returns(file, means("return"))
    if "refunded" not in meanings.values():
        return means("none")
    is_refunded, is_taken_off = means("refunded"), pl.col(RETURNED) | pl.col(CAME_BACK)
    mark_returns(file, is_refunded & (_QUANTITY < 0))
    if file.has("refunded_quantity"):
        is_taken_off |= pl.col("refunded_quantity").fill_null(0) != 0
    if file.has("order_id"):
        has_order = pl.col("order_id").is_not_null()
        mark_returns(file, is_refunded & has_order & means("sale").any().over("order_id", "sku"))
        is_taken_off |= has_order & (is_refunded & is_taken_off).any().over("order_id")
    return means("none") | (is_refunded & ~is_taken_off)


def _settle_refunds_in_pairs(file: FeedFile, name: str, source: str) -> None:
    """Count a refunded sale as sold, if each has its refund on a negative row with that status."""
    for word in distinct_words(file.rows[name]):
        meaning = statuses.decided_meaning(file, word) or statuses.status_meaning(
            word, file.vocabulary
        )
        if meaning != "refunded" or status_key(word) in file.given.meanings:
            continue
        skus = file.rows.filter(pl.col(name) == word).group_by("sku")
        is_paired = skus.agg(sold=(_QUANTITY > 0).any(), paired=(_QUANTITY < 0).any()).filter(
            "sold"
        )["paired"]
        if not is_paired.any():
            continue
        if not is_paired.all() or statuses.decided_meaning(file, word):
            raise InputError(
                f"{file.name}: {word!r} under {source!r} is on both sales and negative rows. If "
                f"each refund has a negative row, pass {flag('means', f'{word}=sale')}. To leave "
                f"out the positive rows, pass {flag('means', f'{word}=refunded')}."
            )
        statuses.record_meanings(file, {word: "sale"})
