"""Send dyelot's log messages to the logs of the Prefect run that they arise in."""

import logging

from prefect.context import FlowRunContext, TaskRunContext
from prefect.logging import get_run_logger
from prefect.logging.handlers import APILogHandler

from dyelot.feedback.summary import Summary
from dyelot.io.urls import redact_text


class _RunLogHandler(APILogHandler):
    """Sends a record to the current run, with the secrets in its URLs redacted."""

    def emit(self, record: logging.LogRecord) -> None:
        if FlowRunContext.get() or TaskRunContext.get():
            super().emit(record)

    def format(self, record: logging.LogRecord) -> str:
        return redact_text(super().format(record))


def send_logs_to_prefect() -> None:
    """Attach the `dyelot` logger to Prefect's run logs, unless it is attached already.

    A user may have done so through Prefect's setting for extra loggers.
    """
    logger = logging.getLogger("dyelot")
    if not any(isinstance(handler, APILogHandler) for handler in logger.handlers):
        logger.addHandler(_RunLogHandler())
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)


def log_summary(summary: Summary) -> None:
    """Write a summary to the Prefect run's logs: its facts as one message, each note as a warning.

    The `dyelot` logger is not used, because its warnings also reach the terminal. The command line
    prints the summary there, so the notes would appear twice.
    """
    if FlowRunContext.get() is None:  # the flow's function was called directly, as in a unit test
        return
    logger = get_run_logger()
    facts = [f"{name}: {value}" for name, value in summary.facts.items()]
    logger.info("%s", "\n".join([summary.title, *facts]))
    for note in summary.notes:
        logger.warning("%s", note)
