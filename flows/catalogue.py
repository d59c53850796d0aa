"""Photos in, palettes out."""

import datetime as dt
from pathlib import Path

from dyelot.feedback.summary import Summary
from dyelot.flows.loading import load
from dyelot.flows.recording import flow
from dyelot.settings import Settings


@flow("catalogue")
def catalogue_flow(
    source: str | Path | None = None,
    store: str | Path | None = None,
    *,
    date: dt.date | None = None,
    confirm: bool = False,
    settings: Settings | None = None,
) -> Summary:
    """Record a feed's full listing for `date` (default: today), and publish its palettes.

    `source` is a folder of photos or a listing. It and `store` override `settings`. A listing that
    would delist over half of its feed, or a large subfolder, is refused without `confirm`.
    """
    changes = {"source": source, "confirm": confirm or None}
    settings = (settings or Settings()).override(store=store, catalogue=changes)
    return load("catalogue", settings, date)
