"""A lab's files in, a verdict on each batch out."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

from dyelot.feedback.summary import Summary
from dyelot.flows.loading import load
from dyelot.flows.recording import flow
from dyelot.settings import Settings


@flow("qc")
def qc_flow(
    source: str | Path | Sequence[str | Path] | None = None,
    store: str | Path | None = None,
    *,
    date: dt.date | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Add files of standards and batches. Of two standards of one name, the later `date` prevails.

    `source` and `store` override `settings`.
    """
    settings = (settings or Settings()).override(store=store, qc={"source": source})
    return load("qc", settings, date)
