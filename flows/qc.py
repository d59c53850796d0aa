"""The quality-control flow: from a lab's files to a verdict on each dye batch."""

from collections.abc import Sequence

from dyelot.arguments import DateLike, PathLike
from dyelot.feedback.summary import Summary
from dyelot.flows.decorator import flow
from dyelot.flows.publishing import publish_load
from dyelot.io.frames import Source
from dyelot.pipeline.loads.open_load import open_load
from dyelot.pipeline.loads.qc import QC
from dyelot.settings import Settings, as_settings
from dyelot.tasks.files import fetch_files
from dyelot.tasks.qc import read_measurements, record_measurements


@flow("qc")
def qc_flow(
    source: Source | Sequence[Source] | None = None,
    store: PathLike | None = None,
    *,
    date: DateLike | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Load a lab's colour standards and dye batches, and pass or fail each batch.

    If two standards have the same name, the one with the later `date` is used. `source` and `store`
    override the `settings`.
    """
    settings = as_settings(settings).override(store=store, qc={"source": source})
    with open_load(QC, settings, date) as load:
        files = fetch_files(load, settings.qc.source, settings.downloads, settings.qc.query)
        measurements = read_measurements(load, files, settings.qc)
        load = record_measurements(load, measurements, settings.qc)
        return publish_load(load, settings.mirror, settings.downloads)
