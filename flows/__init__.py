"""dyelot's Prefect flows. Call them from your own flows, or deploy them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import dyelot.tasks  # noqa: F401  (turns Prefect's analytics off before Prefect is imported)

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    """Import a flow on first use, so that a sales run does not load the kernels for spectra."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.removesuffix('_flow')}"), name)
