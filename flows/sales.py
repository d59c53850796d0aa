"""Exports of sales in, each sale once out."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

from dyelot.feedback.summary import Summary
from dyelot.flows.loading import load
from dyelot.flows.recording import flow
from dyelot.settings import Settings


@flow("sales")
def sales_flow(
    source: str | Path | Sequence[str | Path] | None = None,
    store: str | Path | None = None,
    *,
    date: dt.date | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Load files of sales that were exported on `date`. Without it, each one's last line tells.

    `source` and `store` override `settings`.
    """
    settings = (settings or Settings()).override(store=store, sales={"source": source})
    return load("sales", settings, date)
