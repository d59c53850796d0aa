"""dyelot's Prefect flows. Call them from your own flows, or deploy them."""

import dyelot.tasks  # noqa: F401  (turns Prefect's analytics off before Prefect is imported)

# isort: split
from dyelot.flows.catalogue import catalogue_flow

from dyelot.flows.spectra import spectra_flow

__all__ = ["catalogue_flow", "spectra_flow"]
