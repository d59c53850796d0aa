"""Amazon's transaction report for a range of dates, in the languages of its European stores.

A refund has a positive quantity. `total` is the payout after fees, and `product sales` the line's.
"""

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.retail.sales.dialects.dialect import Dialect, without
from dyelot.retail.sales.dialects.usual import FIELDS

_SALES = "productsales umsätze ventesdeproduits ventasdeproductos vendite verkoopvanproducten"
_FIELDS = {
    **FIELDS,
    "date": "datetime datumuhrzeit dateheure fechayhora dataora datumtijd",
    "sku": "sku",
    "price": "",
    "revenue": _SALES,
    "discount": (
        "promotionalrebates rabatteauswerbeaktionen rabaispromotionnels devolucionespromocionales "
        "scontipromozionali promotiekortingen"
    ),
    "order_id": "orderid bestellnummer numérodelacommande númerodepedido numeroordine",
    "channel": "marketplace",
    "status": "",
    "type": "type typ tipo",
}


def _lines(cells: pl.DataFrame, reading: ReadSummary) -> pl.DataFrame:
    """A refund of postage alone still names the product and its quantity."""
    is_refund = pl.col("type").cast(pl.String).str.contains("(?i)refund|erstattung|rem?bo|rimborso")
    return without(cells, is_refund & (pl.col("revenue") == 0), "that refund no product", reading)


AMAZON_TRANSACTIONS = Dialect(
    name="Amazon's transactions",
    marks=(_SALES, _FIELDS["date"], "sku", _FIELDS["type"]),
    fields=_FIELDS,
    lines=_lines,
    needs=("type", "revenue"),
    other_types="none",
    before_discount=True,
)

AMAZON_SETTLEMENT = Dialect(
    name="Amazon's settlement report",
    marks=("settlementid", "amounttype pricetype", "sku"),
    fields={**FIELDS, "date": "posteddate"},
    refusal=(
        "it has a row for each fee, and no quantity for a refund. Export the all-orders report, "
        "or the transaction report for a range of dates"
    ),
)
