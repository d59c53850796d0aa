"""Exports of stock in, each count once out."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

from dyelot.feedback.summary import Summary
from dyelot.flows.loading import load
from dyelot.flows.recording import flow
from dyelot.settings import Settings


@flow("stock")
def stock_flow(
    source: str | Path | Sequence[str | Path] | None = None,
    store: str | Path | None = None,
    *,
    date: dt.date | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Load files of stock that were exported on `date`, which a file without dates needs.

    `source` and `store` override `settings`.
    """
    settings = (settings or Settings()).override(store=store, stock={"source": source})
    return load("stock", settings, date)
