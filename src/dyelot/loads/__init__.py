"""The kinds of load, a file each."""

from dyelot.loads.calibrate import CALIBRATE
from dyelot.loads.catalogue import CATALOGUE
from dyelot.loads.kind import LoadKind
from dyelot.loads.qc import QC
from dyelot.loads.sales import SALES
from dyelot.loads.spectra import SPECTRA
from dyelot.loads.stock import STOCK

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
"""In the order in which a job runs them."""
