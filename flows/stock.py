"""The stock flow: from exports of stock to the `stock` table, with each count kept once."""

from collections.abc import Sequence

from dyelot.arguments import DateLike, PathLike
from dyelot.feedback.summary import Summary
from dyelot.flows.decorator import flow
from dyelot.flows.publishing import publish_load
from dyelot.io.frames import Source
from dyelot.pipeline.loads.open_load import open_load
from dyelot.pipeline.loads.stock import STOCK, stock_sources
from dyelot.settings import Settings, as_settings
from dyelot.tasks.files import fetch_files
from dyelot.tasks.stock import read_stock, record_stock, refuse_stale_files


@flow("stock")
def stock_flow(
    source: Source | Sequence[Source] | None = None,
    store: PathLike | None = None,
    *,
    date: DateLike | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Load files of stock counts that were exported on `date`, and publish the `stock` table.

    If a file has no date column, `date` is required, and is the date of its counts. `source` and
    `store` override the `settings`.
    """
    settings = as_settings(settings).override(store=store, stock={"source": source})
    with open_load(STOCK, settings, date) as load:
        files = fetch_files(
            load, stock_sources(settings.stock), settings.downloads, settings.stock.query
        )
        exports = read_stock(load, files, settings.stock, settings.timezone)
        load = record_stock(load, exports)
        summary = publish_load(load, settings.mirror, settings.downloads)
        refuse_stale_files(load)  # only now, so that the other files are counted
        return summary
