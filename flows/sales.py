"""Exports of sales in, each sale once out."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

from dyelot.feedback.summary import Summary
from dyelot.flows.recording import announce, flow
from dyelot.loads.sales import load_sales
from dyelot.settings import Settings
from dyelot.store.writer import writing


@flow("sales")
def sales_flow(
    source: str | Path | Sequence[str | Path] | None = None,
    store: str | Path | None = None,
    *,
    date: dt.date | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Load files of sales that were exported on `date` (default: today).

    `source` and `store` override `settings`.
    """
    settings = (settings or Settings()).override(store=store, sales={"source": source})
    with writing(settings) as writer:
        return announce(load_sales(writer, date or settings.today(), settings))
