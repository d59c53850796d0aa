"""Tell sales from returns, and from rows that are neither, by each row's type."""

import polars as pl

from dyelot.io.readings import statuses
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.reading import status_key
from dyelot.io.readings.rows import distinct_words
from dyelot.retail.sales.returns import RETURNED, mark_returns

_CODE_PAIRS = (("S", "R"), ("SI", "SC"), ("I", "C"), ("RE", "GS"))  # a sale and a return


def apply_row_types(file: FeedFile) -> None:
    """Leave out the rows whose type is no sale, and add `RETURNED`, which marks the returns."""
    file.rows = file.rows.with_columns(pl.lit(False).alias(RETURNED))
    for name, source in file.columns_of("type").items():
        groups = _type_groups(file, name)
        names_documents = source in file.vocabulary.words("document_type") and len(groups) > 1
        is_certain = file.is_decided("type") or file.preset or names_documents
        if not is_certain and {"sale", "order", "return"}.isdisjoint(groups.values()):
            del file.sources["type"]  # it may hold the types of products, so it is audited instead
            return
        _drop_rows_that_head_orders(file, name, groups)
        meanings = _type_meanings(file, name, source, groups)
        for word in statuses.words_meaning(meanings, "none"):
            file.drop_rows(pl.col(name) == word, f"of type {word!r}")
        mark_returns(
            file, pl.col(name).is_in(statuses.words_meaning(meanings, "return", "refunded"))
        )


def _type_groups(file: FeedFile, name: str) -> dict[str, str | None]:
    """Return the group of each word in a column of types. What the user has said comes first."""
    groups = {
        word: statuses.type_group(word, file.vocabulary) for word in distinct_words(file.rows[name])
    }
    tenders = file.vocabulary.words("tender")
    if sum(word in tenders for word in groups) > 1:  # beside `Cash`, `Credit` is a way to pay
        groups |= {word: "channel" for word in groups if word in tenders}
    for sale, refund in _CODE_PAIRS:
        if groups.keys() == {sale, refund}:
            groups = {sale: "sale", refund: "return"}
    return {
        word: file.given.meanings.get(status_key(word), group) for word, group in groups.items()
    }


def _drop_rows_that_head_orders(file: FeedFile, name: str, groups: dict[str, str | None]) -> None:
    """Leave out a row without a SKU, if its order has its SKUs on rows of another type."""
    if not file.has("order_id") or not file.rows["sku"].has_nulls():
        return
    has_sku = pl.col("sku").is_not_null()
    kept = [w for w in groups if groups[w] == "return" or status_key(w) in file.given.meanings]
    file.drop_rows(
        has_sku.any().over("order_id")
        & ~has_sku.any().over("order_id", name)
        & pl.col("order_id").is_not_null()
        & ~pl.col(name).is_in(kept),
        "heading or paying for an order",
    )


def _type_meanings(
    file: FeedFile, name: str, source: str, groups: dict[str, str | None]
) -> dict[str, str]:
    """Return and record the meaning of each type. Raises for one that the user must explain."""
    rows = file.rows
    with_sku = set(distinct_words(rows[name].filter(rows["sku"].is_not_null())))
    groups = {word: groups[word] for word in distinct_words(rows[name])}
    meanings = {
        word: statuses.decided_meaning(file, word)
        or _proposed_meaning(file, word, groups, with_sku)
        or (file.preset.other_types if file.preset else None)
        for word in groups
    }
    if unknown := [word for word, meaning in meanings.items() if meaning is None]:
        units = pl.col("quantity") if file.has("quantity") else pl.repeat(1, pl.len())
        statuses.refuse_unknown_words(file, name, source, unknown, units)
    known = {word: meaning for word, meaning in meanings.items() if meaning}
    statuses.record_meanings(file, known)
    return known


def _proposed_meaning(
    file: FeedFile, word: str, groups: dict[str, str | None], with_sku: set[str]
) -> str | None:
    """Return what a type means beside the file's other types, or None if that is unclear.

    An order and its invoice may be the same sale, so a file that has both is unclear.
    """
    group = groups[word]
    if group in ("return", "none"):
        return group
    if group == "channel":
        return "sale"
    if with_sku and word not in with_sku and group in (None, "payment"):
        return "none"
    counted = {
        groups[other]
        for other in with_sku - {word}
        if file.given.meanings.get(status_key(other)) is None
        and statuses.decided_meaning(file, other) in (None, "sale")
    }
    stored = {
        groups[other] for other in with_sku if statuses.decided_meaning(file, other) == "sale"
    }
    if group == "sale":
        may_head_lines = word not in with_sku and "sale" in counted and not file.has("order_id")
        return None if may_head_lines or counted & stored & {"order", "payment"} else "sale"
    plainer = {"order": {"sale"}, "payment": {"sale", "order"}}
    return "sale" if group in plainer and plainer[group].isdisjoint(counted | stored) else None
