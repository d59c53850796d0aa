"""The sales flow: from exports of sales to the `sales` table, with each sale counted once."""

from collections.abc import Sequence

from dyelot.arguments import DateLike, PathLike
from dyelot.feedback.summary import Summary
from dyelot.flows.decorator import flow
from dyelot.flows.publishing import publish_load
from dyelot.io.frames import Source
from dyelot.pipeline.loads.open_load import open_load
from dyelot.pipeline.loads.sales import SALES, sales_sources
from dyelot.settings import Settings, as_settings
from dyelot.tasks.files import fetch_files
from dyelot.tasks.sales import read_sales, record_sales


@flow("sales")
def sales_flow(
    source: Source | Sequence[Source] | None = None,
    store: PathLike | None = None,
    *,
    date: DateLike | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Load files of sales that were exported on `date`, and publish the `sales` table.

    Where exports disagree, the newer one is used. Without a `date`, the newer export is the one
    whose last sale is later. `source` and `store` override the `settings`.
    """
    settings = as_settings(settings).override(store=store, sales={"source": source})
    with open_load(SALES, settings, date) as load:
        files = fetch_files(
            load, sales_sources(settings.sales), settings.downloads, settings.sales.query
        )
        exports = read_sales(load, files, settings.sales, settings.timezone)
        load = record_sales(load, exports, settings.sales)
        return publish_load(load, settings.mirror, settings.downloads)
