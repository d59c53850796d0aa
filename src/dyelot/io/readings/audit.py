"""Account for the columns that a reading does not use, in case one would change the totals.

A column whose meaning is plain is used. Any other that would change the totals refuses the file,
with the total and the flag for each way of reading it.
"""

import re
from collections.abc import Collection
from typing import NamedTuple, NoReturn

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import join_words
from dyelot.io.readers.amounts import try_parse_amounts
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import flag, map_flag
from dyelot.io.readings.headings import fields_named_by, find_heading
from dyelot.io.readings.layout import SHEET_NAME
from dyelot.io.readings.rows import column_words, distinct_words
from dyelot.io.readings.samples import yes_or_no
from dyelot.io.readings.sql import sql_name
from dyelot.io.readings.statuses import (
    MAX_STATUSES,
    NOT_COUNTED,
    decided_meaning,
    describe_units_by_word,
    status_meaning,
    type_group,
)
from dyelot.io.readings.words import split_words
from dyelot.io.select import sql_text

_MAX_AUDITED_COLUMNS = 300
_MAX_VALUES_SHOWN = 12  # a dry run gives units by value for a column with up to this many values
_MAX_TYPED_STATUS_WORDS = 3  # in a column of free text, a longer value is a remark
_MIN_STATUS_LETTERS = 3  # `OK` and `IN` are also states of an address
_PERSONAL_VALUE = re.compile(
    r"@|\d[\d\s().-]{7,}\d|^\d+\s+\w+|^\d{5}$|^[A-Z]{1,2}\d\w? ?\d[A-Z]{2}$"
)
_LONG_NUMBER = re.compile(r"\d{4}")  # as of a customer, a postcode or the end of a card
_FULL_NAME = re.compile(r"[^\W\d_a-z][^\W\d_]*\.?,? [^\W\d_a-z][^\W\d_]+.*")
_DOZEN = ("dozen", "doz", "dz", "dutzend", "douzaine", "docena", "duzia")


class Units(NamedTuple):
    """The units that a file's rows count as, under its present reading."""

    values: pl.Series
    """A number for each of the file's rows. It is null or zero on a row that does not count."""
    field: str | None = None
    """The field that the units are read from, if there is one."""
    deduction_field: str | None = None
    """A field whose units come off them. None if they are net of everything already."""


def audited_columns(file: FeedFile) -> list[int]:
    """Return the unused columns whose headings or first values make them worth a closer look."""
    columns = []
    for column, heading in _unaccounted_columns(file).items():
        sample = file.sample(column)
        is_quantity = _takes_off_units(file, heading) or _gives_pack_size(file, heading)
        has_few_words = (
            len(sample.distinct) <= MAX_STATUSES
            and not sample.texts.str.contains(r"^\W*\d[\d\W]*$").any()
        )
        if is_quantity or (has_few_words and not _is_about_other_things(file, heading)):
            columns.append(column)
    return columns


def use_plain_columns(file: FeedFile) -> None:
    """Read an unused column as one more status or row type, if its values plainly are that."""
    for column, values in column_words(file, audited_columns(file)).items():
        heading = file.table.header[column]
        field = _plain_field(file, heading, values)
        if field and file.given.map.get(field) != () and file.table.header.count(heading) == 1:
            file.decide(field, *file.sources.get(field, ()), heading)
            *_, name = file.columns_of(field)
            file.rows = file.rows.with_columns(values.alias(name))
            file.note(f"{heading!r} is read as each row's {field}, judging by its values.")


def refuse_unaccounted_columns(file: FeedFile, units: Units) -> None:
    """Raise for the first unused column that would change the total of the units."""
    for column, values in column_words(file, audited_columns(file)).items():
        heading = file.table.header[column]
        counted = pl.DataFrame({"word": values, "units": units.values}).filter(pl.col("units") > 0)
        if _gives_pack_size(file, heading):
            _check_pack_size(file, heading, values, units)
        elif _takes_off_units(file, heading):
            _check_deduction(file, heading, counted.drop_nulls("word"), units)
        else:
            _check_statuses(file, heading, counted, units)
            _check_units_of_measure(file, heading, values, units)


def list_unused_columns(file: FeedFile, *word_lists: str) -> None:
    """Name in the summary each unused column whose heading has a word from one of these lists."""
    listed = file.summary.unused
    for heading in file.unused_columns().values():
        is_relevant = any(file.vocabulary.words(name).found_in(heading) for name in word_lists)
        if is_relevant and not any(text.startswith(repr(heading)) for text in listed):
            listed.append(repr(heading))


def describe_unused_columns(
    file: FeedFile, units: pl.Series, *, noun: str = "Units", skipped: Collection[int] = ()
) -> dict[str, str]:
    """Return the units under each value of every unused column that has few, by a title.

    Columns of dates and of money are left out, and so is any that looks personal.
    """
    unused = dict(list(file.unused_columns().items())[:_MAX_AUDITED_COLUMNS])
    unused |= _columns_of(file, "channel", "location")
    few = [
        c
        for c in unused
        if 0 < len(file.sample(c).distinct) <= _MAX_VALUES_SHOWN and unused[c] and c not in skipped
    ]
    described = {}
    for column, values in column_words(file, few).items():
        words, sample = distinct_words(values), file.sample(column)
        is_measure = sample.holds_dates or any(re.search(r"\d[.,]\d", word) for word in words)
        if (
            0 < len(words) <= _MAX_VALUES_SHOWN
            and not is_measure
            and not _looks_personal(file, unused[column], words)
        ):
            by_word = pl.DataFrame({"word": values, "units": units})
            described[f"{noun} by {unused[column]}"] = describe_units_by_word(by_word)
    return described


def _columns_of(file: FeedFile, *fields: str) -> dict[int, str]:
    """Return the headings of some fields that only label a sale, by the index of their columns."""
    columns = (
        file.column(field)
        for field in fields
        if file.has(field) and file.vocabulary.kind == "sales"
    )
    return {column: file.table.header[column] for column in columns if column is not None}


def _unaccounted_columns(file: FeedFile) -> dict[int, str]:
    """Return the unused columns, less those that the user or the preset has passed over."""
    header = file.table.header
    ignored = [SHEET_NAME, *(file.preset.ignore if file.preset else ())]
    passed_over = {column for name in ignored for column in find_heading(header, name)}
    passed_over |= file.columns_in(filter(None, [file.reading.where]))
    columns = _columns_of(file, "location") | file.unused_columns()  # a shop may be called Test
    return {
        column: heading
        for column, heading in list(columns.items())[:_MAX_AUDITED_COLUMNS]
        if heading
        and column not in passed_over
        and fields_named_by(heading, file.vocabulary).keys().isdisjoint(file.given.map)
    }


def _is_about_other_things(file: FeedFile, heading: str) -> bool:
    """Return whether a heading is about a person or a product, and not about the line."""
    words = file.vocabulary.words
    if words("status").found_in(heading) or "type" in split_words(heading):
        heading = " ".join(word for word in split_words(heading) if word != "name")
    is_name = "name" in fields_named_by(heading, file.vocabulary)
    return (
        is_name or words("personal").found_in(heading) or words("other_subject").found_in(heading)
    )


def _takes_off_units(file: FeedFile, heading: str) -> bool:
    """Return whether a heading says that units are cancelled, returned, reserved or the like."""
    words = file.vocabulary.words
    is_other = words("money").found_in(heading) and not words("units").found_in(heading)
    is_other = is_other or words("other_subject").found_in(heading)
    return words("takes_off").found_in(heading) and not is_other


def _gives_pack_size(file: FeedFile, heading: str) -> bool:
    """Return whether a heading names the number of units in a pack, and not a pack's price."""
    words = file.vocabulary.words
    is_money = words("money").found_in(heading) or "cost" in split_words(heading)
    return words("pack_size").found_in(heading) and not is_money


def _plain_field(file: FeedFile, heading: str, values: pl.Series) -> str | None:
    """Return "status" or "type" if a column's values plainly are those, or else None."""
    vocabulary, words = file.vocabulary, distinct_words(values)
    if not 0 < len(words) <= MAX_STATUSES or vocabulary.words("free_text").found_in(heading):
        return None
    takes_off = vocabulary.words("takes_off")
    if takes_off.found_in(heading) and not all(map(takes_off.found_in, words)):
        return None  # under `Return status`, `Approved` is no sale
    meanings = [decided_meaning(file, word) or status_meaning(word, vocabulary) for word in words]
    known = [w for w, m in zip(words, meanings, strict=True) if m and len(w) >= _MIN_STATUS_LETTERS]
    is_certain = vocabulary.words("only_status").found_in(heading) and len(words) > 1
    if vocabulary.words("status").found_in(heading) and (
        is_certain or 2 * len(known) >= len(words)
    ):
        return "status"
    groups = {type_group(word, vocabulary) for word in words}
    has_types = "type" in vocabulary.fields and None not in groups
    if has_types and groups & {"sale", "order"} and groups & {"return", "none"}:
        return "type"
    some_count = vocabulary.counting_meaning in meanings or values.has_nulls()
    some_do_not = not set(meanings).isdisjoint(NOT_COUNTED)
    return "status" if all(meanings) and some_count and some_do_not else None


def _check_statuses(file: FeedFile, heading: str, counted: pl.DataFrame, units: Units) -> None:
    """Raise if some rows that count have a value such as `Cancelled` or `Credit note`."""
    vocabulary, words = file.vocabulary, distinct_words(counted["word"])
    if vocabulary.words("free_text").found_in(heading):
        words = [word for word in words if len(split_words(word)) <= _MAX_TYPED_STATUS_WORDS]
    meanings = {w: decided_meaning(file, w) or status_meaning(w, vocabulary) for w in words}
    suspects = [
        word
        for word in words
        if meanings[word] in NOT_COUNTED or word in vocabulary.words("takes_off")
    ]
    groups = {word: type_group(word, vocabulary) for word in words}
    if any(groups[word] == "sale" and status_meaning(word, vocabulary) for word in words):
        suspects += [
            word for word in words if groups[word] in ("return", "none") and word not in suspects
        ]
    if not suspects:
        return
    at_stake = float(counted.filter(pl.col("word").is_in(suspects))["units"].sum())
    listed = ", ".join(map(sql_text, suspects))
    quoted = join_words([repr(word) for word in suspects[:_MAX_VALUES_SHOWN]], "or")
    finding = f"{heading!r} says {quoted} on some rows"
    if all(
        groups[word] == "return" and meanings[word] != "refunded" for word in suspects
    ) and not file.has("return_flag"):
        use = map_flag("return_flag", f"{sql_name(heading)} IN ({listed})")
        _refuse(file, heading, finding, units, ("If those are returns", -2 * at_stake, use))
    use = _where_flag(file, f"{sql_name(heading)} NOT IN ({listed})")
    _refuse(file, heading, finding, units, ("Without those rows", -at_stake, use))


def _check_deduction(file: FeedFile, heading: str, counted: pl.DataFrame, units: Units) -> None:
    """Raise if a column such as `Reserved` or `Test` has a number or a yes on rows that count."""
    vocabulary, words = file.vocabulary, distinct_words(counted["word"])
    negative = [
        word
        for word in words
        if yes_or_no(word, vocabulary) is False
        or (
            vocabulary.words("takes_off").found_in(word)
            and status_meaning(word, vocabulary) == vocabulary.counting_meaning
        )
    ]
    affected = counted.filter(~pl.col("word").is_in(negative))
    if affected.is_empty():
        return
    numbers = try_parse_amounts(affected["word"])
    is_flag = split_words(heading)[0] in ("is", "has") or "flag" in split_words(heading)
    if numbers is None or is_flag:
        condition = f"{sql_name(heading)} IS NULL"
        if negative:
            condition += f" OR {sql_name(heading)} IN ({', '.join(map(sql_text, negative))})"
        finding = f"{heading!r} is filled in on some rows, which may then not count"
        option = (
            "Without those rows",
            -float(affected["units"].sum()),
            _where_flag(file, condition),
        )
        _refuse(file, heading, finding, units, option)
    are_units = (numbers % 1 == 0).all() and numbers.abs().sum() > 0
    if units.deduction_field == "refunded_quantity" and not vocabulary.words("units").found_in(
        heading
    ):
        are_units &= (numbers.abs() <= affected["units"]).all()  # or else it is money
    if are_units and units.deduction_field and units.field and file.has(units.field):
        use = map_flag(units.deduction_field, heading)
        if file.has(units.deduction_field):
            terms = (file.source_as_sql(units.deduction_field), sql_name(heading))
            both = " + ".join(f"COALESCE({term}, 0)" for term in terms)
            use = map_flag(units.deduction_field, both)
        finding = f"{heading!r} may count units that come off {file.source(units.field)!r}"
        _refuse(
            file, heading, finding, units, ("With them taken off", -float(numbers.abs().sum()), use)
        )


def _check_pack_size(file: FeedFile, heading: str, values: pl.Series, units: Units) -> None:
    """Raise if a column gives packs of several units, so that the quantity may count packs."""
    sizes = try_parse_amounts(values)
    if sizes is None:
        _check_units_of_measure(file, heading, values, units)
    elif extra := float(((sizes - 1).clip(0) * units.values).sum()):
        _refuse_packs(file, heading, f"COALESCE({sql_name(heading)}, 1)", extra, units)


def _check_units_of_measure(file: FeedFile, heading: str, values: pl.Series, units: Units) -> None:
    """Raise for a unit such as `Dozen` or `Box of 6`, or for a SKU in both boxes and singles."""
    words = file.vocabulary.words
    if not (words("unit_heading").found_in(heading) or words("pack_size").found_in(heading)):
        return
    spaced = {word: re.sub(r"(\d+)", r" \1 ", word) for word in distinct_words(values)}
    packs = [word for word in spaced if words("pack_unit").found_in(spaced[word])]
    sizes = {word: size for word in packs if (size := _stated_pack_size(spaced[word])) > 1}
    rows = pl.DataFrame({"word": values, "units": units.values, "sku": file.rows["sku"]})
    is_pack = pl.col("word").is_in(packs)
    is_mixed = packs and rows.select((is_pack.n_unique().over("sku") > 1).any()).item()
    if not sizes and not is_mixed:
        return
    cases = " ".join(
        f"WHEN {sql_text(word)} THEN {sizes.get(word, 'N')}" for word in sizes or packs
    )
    factor = pl.col("word").cast(pl.String).replace_strict(sizes, default=1, return_dtype=pl.Int64)
    extra = rows.select((pl.col("units") * (factor - 1)).sum()).item() if sizes else None
    _refuse_packs(file, heading, f"CASE {sql_name(heading)} {cases} ELSE 1 END", extra, units)


def _stated_pack_size(unit: str) -> int:
    """Return the number of units that a text such as `Box of 6` states, or else 1."""
    words = split_words(unit)
    numbers = [int(word) for word in words if word.isdecimal()]
    return numbers[0] if numbers else 12 if set(words) & set(_DOZEN) else 1


def _refuse_packs(
    file: FeedFile, heading: str, size: str, extra: float | None, units: Units
) -> None:
    """Raise for a quantity that may count packs, whose `size` is given as SQL."""
    if not (units.field and file.has(units.field)):
        return
    use = map_flag(units.field, f"{file.source_as_sql(units.field)} * {size}")
    if file.has("price"):
        use += " " + map_flag("price", f"{file.source_as_sql('price')} / {size}")
    finding = f"{heading!r} says that {file.source(units.field)!r} may count packs of several units"
    case = "If it does" if extra else "If it does, and a pack has N units"
    _refuse(file, heading, finding, units, (case, extra, use))


def _where_flag(file: FeedFile, condition: str) -> str:
    """Return the `--where` flag that adds a condition to any that the reading has."""
    earlier = file.reading.where
    return flag("where", f"({earlier}) AND ({condition})" if earlier else condition)


def _refuse(
    file: FeedFile, heading: str, finding: str, units: Units, option: tuple[str, float | None, str]
) -> NoReturn:
    """Raise for a column that would change the totals.

    `option` is the other way to read the file: when it applies, what it adds to the units, and the
    flags that choose it.
    """
    case, change, flags = option
    total = float(units.values.sum())
    noun = "units" if units.field else "rows"
    outcome = "" if change is None else f", the file has {total + change:,.0f} {noun}"
    raise InputError(
        f"{file.name}: {finding}. {case}{outcome}: pass {flags}. If the column does not matter, "
        f"the file has {total:,.0f} {noun}: pass {flag('ignore', heading)}."
    )


def _looks_personal(file: FeedFile, heading: str, words: list[str]) -> bool:
    """Return whether a column's heading or values suggest people, addresses or free text."""
    vocabulary = file.vocabulary
    is_about_products = (
        not fields_named_by(heading, vocabulary)
        .keys()
        .isdisjoint(("sku", "variant", "size", "channel", "location"))
    )
    is_about_products = is_about_products or vocabulary.words("product").found_in(heading)
    # `Product name` is not personal, but `Postal code` is.
    rest = vocabulary.words("product_label").removed_from(heading) if is_about_products else heading
    is_personal = vocabulary.words("personal").found_in(rest)
    is_personal |= not is_about_products and any(map(_LONG_NUMBER.search, words))
    if (
        is_personal
        or vocabulary.words("reference").found_in(heading)
        or vocabulary.words("free_text").found_in(heading)
    ):
        return True
    is_about_things = is_about_products or vocabulary.words("other_subject").found_in(heading)
    unknown = [word for word in words if not status_meaning(word, vocabulary)]
    has_names = not is_about_things and any(map(_FULL_NAME.fullmatch, unknown))
    return has_names or any(map(_PERSONAL_VALUE.search, words))
