"""SumUp's sales report. Each of its prices is the whole line's."""

from dyelot.retail.sales.dialects.dialect import Dialect
from dyelot.retail.sales.dialects.usual import FIELDS

SUMUP = Dialect(
    name="SumUp's sales",
    marks=("pricegross", "pricenet", "transactionid", "paymentmethod"),
    fields={**FIELDS, "price": "", "revenue": "pricenet", "discount": ""},
)
