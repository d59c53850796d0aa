"""Leave a run's summary in Prefect."""

from prefect.artifacts import create_markdown_artifact

from dyelot.summary import Summary


def announce(summary: Summary) -> Summary:
    """Attach the summary to the flow run, and hand it back."""
    key = f"dyelot-{summary.title.split()[0].lower()}"
    create_markdown_artifact(summary.markdown(), key=key, description=f"Run {summary.run_id}")
    return summary
