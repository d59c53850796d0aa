"""Read back from a real Prefect server what it recorded of a flow run."""

import uuid
from typing import NamedTuple

from prefect import get_client, tags
from prefect.client.schemas.filters import (
    ArtifactFilter,
    FlowRunFilter,
    LogFilter,
)

from dyelot.cli.server import flush_history
from dyelot.errors import DyelotError
from tests.running import wait_until


class RecordedRun(NamedTuple):
    result: object
    """The flow's summary, or the error that it raised."""
    flow_run: object
    subflow_runs: list
    task_runs: list
    logs: list
    artifacts: list

    @property
    def task_names(self):
        return [run.name for run in self.task_runs]

    def artifacts_of(self, kind):
        return [artifact for artifact in self.artifacts if artifact.type == kind]


def record(flow, *arguments, **keywords):
    """Run a flow, and return its tasks, logs and artifacts, with those of its subflows."""
    tag = uuid.uuid4().hex
    with tags(tag):
        try:
            result = flow(*arguments, **keywords)
        except DyelotError as error:
            result = error
    flush_history()
    with get_client(sync_client=True) as client:
        tagged = FlowRunFilter(tags={"all_": [tag]})
        flow_runs = sorted(client.read_flow_runs(flow_run_filter=tagged), key=lambda r: r.created)
        of_these = {"flow_run_id": {"any_": [run.id for run in flow_runs]}}

        def task_runs():
            return client.read_task_runs(flow_run_filter=tagged)

        wait_until(lambda: all(run.state and run.state.is_final() for run in task_runs()))
        return RecordedRun(
            result,
            flow_runs[0],
            flow_runs[1:],
            sorted(task_runs(), key=lambda run: run.start_time),
            client.read_logs(LogFilter(**of_these)),
            client.read_artifacts(artifact_filter=ArtifactFilter(**of_these)),
        )
