"""dyelot's Prefect flows. Call them from your own flows, or deploy them."""

import dyelot.tasks  # noqa: F401  (turns Prefect's analytics off before Prefect is imported)

# isort: split
from dyelot.flows.backfill import backfill_flow
from dyelot.flows.catalogue import catalogue_flow
from dyelot.flows.job import job_flow
from dyelot.flows.qc import qc_flow
from dyelot.flows.sales import sales_flow
from dyelot.flows.spectra import spectra_flow
from dyelot.flows.stock import stock_flow
from dyelot.flows.trends import trends_flow

__all__ = [
    "backfill_flow",
    "catalogue_flow",
    "job_flow",
    "qc_flow",
    "sales_flow",
    "spectra_flow",
    "stock_flow",
    "trends_flow",
]
