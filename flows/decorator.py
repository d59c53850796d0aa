"""What Prefect is told of a run: its parameters, less any credentials, and its summary."""

from collections.abc import Callable
from functools import wraps
from inspect import unwrap
from pkgutil import resolve_name
from typing import Any, ParamSpec, cast

from prefect import Flow

from dyelot.errors import DyelotError
from dyelot.feedback.progress import show_progress
from dyelot.feedback.summary import Summary
from dyelot.flows.run_names import run_name
from dyelot.io.urls import redact_url
from dyelot.pipeline.loads.kind import LoadKind
from dyelot.tasks.artifacts import (
    create_failures_artifact,
    create_summary_artifact,
    progress_artifact,
)
from dyelot.tasks.run_logs import log_summary, send_logs_to_prefect

P = ParamSpec("P")


class _RedactingFlow(Flow[P, Summary]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return {
            name: _redact(value) for name, value in super().serialize_parameters(parameters).items()
        }

    def with_options(self, **options: Any) -> Flow[P, Summary]:
        """Prefect's own copy is a plain `Flow`, which would record the secrets."""
        copy = super().with_options(**options)
        copy.__class__ = type(self)
        return copy


def _redact(value: Any) -> Any:
    if isinstance(value, list):
        return [_redact(entry) for entry in value]
    if isinstance(value, dict):
        return {name: _redact(entry) for name, entry in value.items()}
    return redact_url(value) if isinstance(value, str) else value


def flow(name: str) -> Callable[[Callable[P, Summary]], Flow[P, Summary]]:
    """Make a function into a Prefect flow called `dyelot-NAME`.

    The flow's results are in the store, so Prefect does not persist them.
    """

    def decorate(steps: Callable[P, Summary]) -> Flow[P, Summary]:
        @wraps(steps)
        def run(*arguments: P.args, **keywords: P.kwargs) -> Summary:
            send_logs_to_prefect()
            try:
                with show_progress(progress_artifact):
                    summary = steps(*arguments, **keywords)
            except DyelotError as error:
                create_failures_artifact(name, error.failures)
                raise
            log_summary(summary)
            create_summary_artifact(summary)
            create_failures_artifact(name, summary.failures)
            return summary

        return _RedactingFlow(
            run, name=f"dyelot-{name}", flow_run_name=lambda: run_name(name), persist_result=False
        )

    return decorate


def flow_of(kind: LoadKind) -> Flow[..., Summary]:
    """Import and return the flow that the registry names for a kind of load."""
    assert kind.flow is not None
    return cast("Flow[..., Summary]", resolve_name(kind.flow))


def steps_of(dyelot_flow: Flow[P, Summary]) -> Callable[P, Summary]:
    """Return a flow's own function, which runs its tasks inside the caller's flow run."""
    return cast("Callable[P, Summary]", unwrap(dyelot_flow.fn))
