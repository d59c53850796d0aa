"""An item's terms of trade in any listing or export: its season, full price and cost.

None of them is needed for a colour, so what cannot be read is left empty and told, never refused.
"""

from collections.abc import Mapping

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.amounts import is_amount, parse_amounts, pinned, quoted
from dyelot.io.readers.fields import Fields, plain
from dyelot.io.readers.spellings import distinct_spellings
from dyelot.io.readers.table import ROW, Table

TERMS = {
    "season": "season seasoncode seasonname saison seizoen stagione temporada säsong",
    "full_price": "fullprice regularprice originalprice variantcompareatprice compareatprice "
    "listprice ticketprice wasprice rrp msrp retailprice regulärerpreis tarifrégulier "
    "precionormal prezzodilistino "
    "reguliereprijs preçonormal ordinariepris",
    "cost": "cost unitcost costprice costperitem landedcost costofgoodssold gcostofgoodssold cogs "
    "purchaseprice einkaufspreis prixdachat inkoopprijs coste costo",
}
# Today's price. It is the full one unless another column has more.
_PRICE = "price variantprice gprice sellingprice unitprice preis prix precio "
_PRICE += "prezzo prijs pris preço"
_MONEY = ("full_price", "price", "cost")
_KINDS = {"season": pl.String, **dict.fromkeys(_MONEY, pl.Float64)}


def term_columns(table: Table, mapped: Mapping[str, str]) -> dict[str, int]:
    """Return the position of each of `TERMS`, and of today's `price`."""
    own = {field: name for field, name in mapped.items() if field in TERMS}
    columns = Fields(dict.fromkeys(own, ""), own).locate(table)
    usual = {field: names for field, names in TERMS.items() if field not in own}
    if "full_price" not in own:
        usual["price"] = _PRICE
    header = [plain(heading) for heading in table.header]
    taken = {plain(name) for name in mapped.values()}
    for field, names in usual.items():
        found = [name for name in names.split() if header.count(name) == 1 and name not in taken]
        if found:
            columns[field] = header.index(found[0])
    return columns


def with_terms(
    table: Table, rows: pl.DataFrame, columns: Mapping[str, int], reading: Reading
) -> pl.DataFrame:
    """Turn the money among a table's fields into numbers. The result has all of `TERMS`."""
    money = {field: columns[field] for field in _MONEY if field in columns}
    if table.typed:
        rows = rows.with_columns(
            pinned(pl.col(field), table.is_number(at)).alias(field) for field, at in money.items()
        )
    spellings = {at: _amounts_in(table, rows, field, at, reading) for field, at in money.items()}
    try:
        amounts = parse_amounts(table, spellings, decimal=None) if money else {}
    except InputError as error:
        why = str(error).partition(" Set decimal")[0]
        reading.notes.append(f"No price or cost was read. {why}")
        rows, amounts = rows.drop(*money), {}
    for field, at in money.items():
        if at in amounts:
            known = amounts[at].filter(pl.col("value") > 0)  # shops write 0 for "none"
            value = pl.col(field).replace_strict(
                known["text"], known["value"], default=None, return_dtype=pl.Float64
            )
            rows = rows.with_columns(value)
    absent = [
        pl.lit(None, kind).alias(field) for field, kind in _KINDS.items() if field not in rows
    ]
    full_price = pl.max_horizontal("full_price", "price")
    return rows.with_columns(absent).with_columns(full_price=full_price).drop("price")


def _amounts_in(
    table: Table, rows: pl.DataFrame, field: str, column: int, reading: Reading
) -> pl.DataFrame:
    """Return a column's spellings that are amounts, and tell of the others."""
    spellings = distinct_spellings(rows, field).drop_nulls("text").sort(ROW)
    readable = is_amount(spellings["text"])
    others = spellings.filter(~readable)["text"]
    if len(others):
        cells = pluralise(int(rows[field].is_in(others.implode()).sum()), "cell")
        reading.notes.append(
            f"Left {cells} of {table.header[column]!r} empty, such as {quoted(others[0])}, which "
            "is no amount."
        )
    return spellings.filter(readable)
