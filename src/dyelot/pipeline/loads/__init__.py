"""The registry of load kinds, which jobs, backfills, `init`, `undo` and `repair` all use."""

from dyelot.pipeline.loads.calibrate import CALIBRATE
from dyelot.pipeline.loads.catalogue import CATALOGUE
from dyelot.pipeline.loads.kind import LoadKind
from dyelot.pipeline.loads.qc import QC
from dyelot.pipeline.loads.sales import SALES
from dyelot.pipeline.loads.spectra import SPECTRA
from dyelot.pipeline.loads.stock import STOCK

KINDS: dict[str, LoadKind] = {
    kind.name: kind
    for kind in (
        CATALOGUE,
        SPECTRA,
        QC,
        SALES,
        STOCK,
        CALIBRATE,
    )
}
"""Every kind of load by name, in the order in which a job runs them."""
