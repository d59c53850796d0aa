"""Ledgers, whose rows say by a type whether they are sales, credit notes, payments or the like."""

from dyelot.sales.dialects.dialect import Dialect
from dyelot.sales.dialects.usual import FIELDS

LEDGER = Dialect(
    name="a ledger with a row type",
    marks=("linetype rowtype transactiontype documenttype doctype entrytype belegart buchungsart",),
    fields=FIELDS,
    is_vendors=False,
)
