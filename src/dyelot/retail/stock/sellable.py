"""Reduce the rows of a stock export to the known counts of what could sell."""

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.io.readings import audit, statuses
from dyelot.io.readings.checks import may_say_total, total_pattern
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import flag, map_flag
from dyelot.io.readings.rows import column_words, distinct_words, says_yes

_ON_HAND = pl.col("on_hand")
_STAND_INS_FOR_UNLIMITED = [10**digits - 1 for digits in range(4, 12)]  # 9999, 99999 and so on


def drop_totals(file: FeedFile) -> None:
    """Leave out the rows that call themselves totals, and those without a SKU."""
    vocabulary = file.vocabulary
    only_total, with_total = (total_pattern(vocabulary, alone=alone) for alone in (True, False))
    # A SKU may be a product's name, and start with the word.
    patterns = {
        "date": with_total,
        "sku": rf"{only_total}|\stotal$",
        "location": rf"{with_total}|^all$",
    }
    for field in filter(file.has, patterns):
        column = pl.col(field)
        candidates = column.filter(may_say_total(column, vocabulary)) if field == "sku" else column
        texts = file.rows.select(candidates.unique().cast(pl.String)).to_series()
        if totals := texts.filter(texts.str.contains(patterns[field])).to_list():
            file.drop_rows(pl.col(field).is_in(totals), "as totals")
    file.drop_rows(pl.col("sku").is_null(), "without a SKU")


def drop_unsellable_stock(file: FeedFile) -> None:
    """Leave out the stock that a status or a location shows cannot sell, such as scrap."""
    for name, source in file.columns_of("status").items():
        meanings = statuses.read_statuses(file, name, source, _ON_HAND)
        file.drop_rows(
            pl.col(name).is_in(statuses.words_meaning(meanings, "none")),
            f"that cannot sell, by {source!r}",
        )
        _make_unknown(file, pl.col(name).is_in(statuses.words_meaning(meanings, "unknown")))
    virtual = file.vocabulary.words("virtual_location")
    for location in distinct_words(file.rows["location"]) if file.has("location") else ():
        is_virtual = any(part in virtual for part in location.split("/"))
        if (statuses.decided_meaning(file, location) or ("none" if is_virtual else "")) == "none":
            statuses.record_meanings(file, {location: "none"})
            file.drop_rows(
                pl.col("location") == location, f"at {location!r}, which holds no stock for sale"
            )


def settle_counts(file: FeedFile) -> None:
    """Make `on_hand` null where it is no true count, and take off the units that are reserved."""
    if file.has("tracked"):
        _make_unknown(file, says_yes(file, "tracked", answer=False))
    if file.has("untracked"):
        _make_unknown(file, says_yes(file, "untracked"))
    is_unlimited = _ON_HAND.cast(pl.Float64).is_in([float(n) for n in _STAND_INS_FOR_UNLIMITED])
    may_have_stand_ins = file.rows.select(_ON_HAND.max() >= _STAND_INS_FOR_UNLIMITED[0]).item()
    if may_have_stand_ins and file.column("on_hand") is not None:
        unlimited = file.rows.filter(is_unlimited)["on_hand"]
        if len(unlimited):
            as_counts = map_flag("on_hand", f"{file.source_as_sql('on_hand')} * 1")
            file.note(
                f"{pluralise(len(unlimited), 'count')} such as {unlimited[0]:.0f} stood for "
                f"unlimited stock, which is unknown. If they are true counts, pass {as_counts}."
            )
            _make_unknown(file, is_unlimited)
    if file.has("reserved"):
        file.rows = file.rows.with_columns(_ON_HAND - pl.col("reserved").abs().fill_null(0))


def drop_sums(file: FeedFile) -> None:
    """Leave out a product whose variants all have counts, and a sum of a SKU's locations."""
    if file.has("parent"):
        variants = file.rows.filter(pl.col("parent") != pl.col("sku"))
        parents = variants.group_by("parent").agg(_ON_HAND.is_not_null().all()).filter("on_hand")
        is_parent = pl.col("sku").is_in(parents["parent"].implode())
        file.drop_rows(is_parent, "whose variants all have their own counts")
    if file.has("location") and 0 < file.rows["location"].null_count() < file.rows.height:
        is_located = pl.col("location").is_not_null()
        is_sum = is_located.any() & (_ON_HAND == (_ON_HAND * is_located).sum())  # noqa: SIM300
        file.drop_rows(~is_located & is_sum.over("date", "sku"), "as totals")


def refuse_movements(file: FeedFile) -> None:
    """Raise if an unused column says `In` and `Out` or the like, so the rows are not balances."""
    movement = file.vocabulary.words("movement")
    for column, values in column_words(file, audit.audited_columns(file)).items():
        words, heading = distinct_words(values), file.table.header[column]
        if len(words) > 1 and all(word in movement for word in words):
            raise InputError(
                f"{file.name}: {heading!r} says {words[0]!r} and {words[1]!r}, so the file lists "
                "movements, and not what was on hand. No option can work out the balances without "
                f"the opening stock, so export those. If these are balances, pass "
                f"{flag('ignore', heading)}."
            )


def _make_unknown(file: FeedFile, condition: pl.Expr) -> None:
    file.rows = file.rows.with_columns(on_hand=pl.when(condition).then(None).otherwise(_ON_HAND))
