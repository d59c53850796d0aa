"""What Prefect is told of a run: its parameters, less any credentials, and its summary."""

from collections.abc import Callable
from typing import Any, ParamSpec

from prefect import Flow
from prefect.artifacts import create_markdown_artifact

from dyelot.feedback.summary import Summary
from dyelot.io.urls import redact_url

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
    """Make a Prefect flow called `dyelot-NAME`. Its results are in the store, not in Prefect."""
    return lambda function: _RedactingFlow(function, name=f"dyelot-{name}", persist_result=False)


def announce(summary: Summary) -> Summary:
    """Attach the summary to the flow run, and hand it back."""
    key = f"dyelot-{summary.title.split()[0].lower()}"
    create_markdown_artifact(summary.markdown(), key=key, description=f"Run {summary.run_id}")
    return summary
