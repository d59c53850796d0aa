"""A lab's files in, reduced spectra out."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

from dyelot.feedback.summary import Summary
from dyelot.flows.loading import load
from dyelot.flows.recording import flow
from dyelot.settings import Settings


@flow("spectra")
def spectra_flow(
    source: str | Path | Sequence[str | Path] | None = None,
    store: str | Path | None = None,
    *,
    dataset: str | None = None,
    date: dt.date | None = None,
    plot: Path | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Reduce files or folders of spectra, and publish them as `dataset`, replacing that one.

    `source`, `store` and `dataset` override `settings`. `date` is the day of measuring
    (default: today), and `plot` names a picture to draw.
    """
    changes = {"source": source, "dataset": dataset, "plot": plot}
    settings = (settings or Settings()).override(store=store, spectra=changes)
    return load("spectra", settings, date)
