"""The decorator that makes a list of steps into a dyelot flow."""

import os
from collections.abc import Callable, Iterator
from functools import wraps
from inspect import signature, unwrap
from pkgutil import resolve_name
from typing import Any, ParamSpec, cast

from prefect import Flow

from dyelot.errors import DyelotError, InputError
from dyelot.feedback.progress import show_progress
from dyelot.feedback.summary import Summary
from dyelot.flows.run_names import run_name
from dyelot.io.frames import frames_as_locations, is_table
from dyelot.io.urls import location_text, redact_url
from dyelot.pipeline.loads.kind import LoadKind
from dyelot.tasks.artifacts import (
    create_failures_artifact,
    create_summary_artifact,
    progress_artifact,
)
from dyelot.tasks.run_logs import log_summary, send_logs_to_prefect

P = ParamSpec("P")

_PREFECT_KEYWORDS = {"return_state", "wait_for"}  # any flow takes these, besides its own


def flow(name: str) -> Callable[[Callable[P, Summary]], Flow[P, Summary]]:
    """Make a function into a Prefect flow called `dyelot-NAME`.

    Each run is named after its feed and date. It gets dyelot's log messages, and artifacts for its
    progress, its summary and its failures. Secrets in its parameters never reach the server.
    """

    def decorate(steps: Callable[P, Summary]) -> Flow[P, Summary]:
        @wraps(steps)
        def run_and_report(*arguments: P.args, **keywords: P.kwargs) -> Summary:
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

        return _DyelotFlow(
            run_and_report,
            name=f"dyelot-{name}",
            flow_run_name=lambda: run_name(name),
            persist_result=False,  # the results are in the store
            validate_parameters=False,  # the flow does that itself, and raises `InputError`
        )

    return decorate


def flow_of(kind: LoadKind) -> Flow[..., Summary]:
    """Import and return the Prefect flow that runs a kind of load, such as sales or stock."""
    assert kind.flow is not None
    return cast("Flow[..., Summary]", resolve_name(kind.flow))


def steps_of(dyelot_flow: Flow[P, Summary]) -> Callable[P, Summary]:
    """Return a flow's undecorated function, which runs its tasks in the caller's flow run."""
    return cast("Callable[P, Summary]", unwrap(dyelot_flow.fn))


class _DyelotFlow(Flow[P, Summary]):
    """A flow that checks how it is called, and keeps secrets out of its recorded parameters."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Run the flow. Raises `InputError` if the arguments do not fit the flow's signature.

        An argument that is an iterator, such as the result of `Path.glob`, is turned into a list.
        Otherwise Prefect would exhaust the iterator while inspecting the arguments, and the flow
        would find it empty. A data frame is replaced by a location that stands for it.
        """
        for_prefect = {name: keywords.pop(name) for name in _PREFECT_KEYWORDS & keywords.keys()}
        try:
            given = signature(self.fn).bind(*arguments, **keywords).arguments
        except TypeError as error:
            raise InputError(f"the call of {self.fn.__name__} is wrong: {error}") from None
        parameters: dict[str, Any] = {
            name: list(value) if isinstance(value, Iterator) and not is_table(value) else value
            for name, value in given.items()
        }
        with frames_as_locations(parameters.get("source")) as source:
            parameters |= {"source": source} if "source" in parameters else {}
            return super().__call__(**parameters, **for_prefect)

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters as JSON values for Prefect's server, with secrets in URLs redacted.

        A path-like value, such as a `Store`, is sent as its path.
        """
        with_paths = {
            name: location_text(value) if isinstance(value, os.PathLike) else value
            for name, value in parameters.items()
        }
        serialized = super().serialize_parameters(with_paths)
        return {name: _redact(value) for name, value in serialized.items()}

    def with_options(self, **options: Any) -> Flow[P, Summary]:
        """Return a copy of the flow with other options, which still redacts secrets in URLs.

        Prefect's own copy would be a plain `Flow`, which does not redact.
        """
        copy = super().with_options(**options)
        copy.__class__ = type(self)
        return copy


def _redact(value: Any) -> Any:
    """Return a JSON value with the secrets removed from every URL in it, however deeply nested."""
    if isinstance(value, list):
        return [_redact(entry) for entry in value]
    if isinstance(value, dict):
        return {name: _redact(entry) for name, entry in value.items()}
    return redact_url(location_text(value)) if isinstance(value, str) else value
