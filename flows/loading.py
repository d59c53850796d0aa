"""One load of any kind, as a flow does it."""

import datetime as dt

from dyelot.feedback.summary import Summary
from dyelot.flows.recording import announce
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.running import run_load
from dyelot.settings import Settings
from dyelot.tasks.work import Batches


def load(
    kind: str, settings: Settings, date: dt.date | None = None, *, dated: bool = True
) -> Summary:
    """Read the kind's source, do its heavy work as tasks, and publish its tables."""
    return announce(run_load(KINDS[kind], settings, Batches(), date, dated=dated))
