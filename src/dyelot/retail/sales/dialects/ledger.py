"""Ledgers, whose rows say by a type whether they are sales, credit notes, payments or the like."""

from dyelot.retail.sales.dialects.dialect import Dialect
from dyelot.retail.sales.dialects.usual import WITH_FLAGS

LEDGER = Dialect(
    name="a ledger with a row type",
    marks=("linetype rowtype transactiontype documenttype doctype entrytype belegart buchungsart",),
    fields=WITH_FLAGS,
    is_vendors=False,
)
