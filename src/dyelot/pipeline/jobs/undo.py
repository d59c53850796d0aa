"""`dyelot undo`: remove the effect of one load or backfill from a store's tables."""

from dyelot.errors import InputError, suggest_choice
from dyelot.feedback.summary import Summary
from dyelot.pipeline.jobs.trends import restage_trends
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.open_load import stage_tables_of
from dyelot.settings import Settings
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer, open_writer_then_mirror

_MAX_RUN_IDS_SHOWN = 5


def undo(run_id: str, settings: Settings) -> Summary:
    """Mark a load or a backfill as undone, and republish the tables as if it had never run.

    The work that the run finished, such as measured photos, stays cached for later runs.
    """
    with open_writer_then_mirror(settings, create=False) as writer:
        target = _find_completed_load(writer.runs, run_id)
        undone = [target, *writer.nested_runs(target)]
        if not all(load.undoable for load in undone):
            raise InputError(
                f"run {run_id} can no longer be undone. Its original rows were lost, and "
                "`dyelot repair` rebuilt them from the published tables, which do not record the "
                "run that each row came from."
            )
        with writer.run("undo", source=target.run_id) as run:
            for load in undone:
                load.status = "undone"
            notes = _stage_tables_without(writer, undone)
            restage_trends(writer, settings)
        description = " ".join(
            str(part) for part in (target.kind, target.name, target.date) if part
        )
        return writer.summary(
            run, "Undo", {"Taken back": f"{target.run_id} ({description})"}, notes
        )


def _is_load(run: Run) -> bool:
    """Return whether a run loaded data into the store, as a single load or as a backfill."""
    return run.kind in KINDS or run.kind == "backfill"


def _find_completed_load(runs: list[Run], run_id: str) -> Run:
    """Return the run with this id. Raises `InputError` unless it is a completed load."""
    target = next((run for run in runs if run.run_id == run_id), None)
    if target is None:
        load_ids = [run.run_id for run in runs if _is_load(run) and run.status == "completed"]
        hint = suggest_choice(run_id, load_ids[-_MAX_RUN_IDS_SHOWN:]) if load_ids else ""
        raise InputError(f"the store has no run with the id {run_id!r}. {hint}".strip())
    if not _is_load(target):
        raise InputError(
            f"run {run_id} cannot be undone, because it is a `{target.kind}` run, which loads no "
            "data. Only loads and backfills can be undone."
        )
    if target.status != "completed":
        raise InputError(
            f"there is nothing to undo: run {run_id} has the status {target.status!r}, and only a "
            "completed run can be undone."
        )
    return target


def _stage_tables_without(writer: Writer, undone: list[Run]) -> list[str]:
    """Derive the tables again without the undone runs, and return notes for the user.

    A later load may have been valid only because of an undone run. In that case, an `InputError`
    names the later loads, which the user must undo first.
    """
    try:
        return stage_tables_of(writer, undone)
    except InputError as error:
        series = {(run.kind, run.name) for run in undone}
        later_ids = [
            run.run_id
            for run in writer.runs[undone[0].number :]
            if run.status == "completed" and (run.kind, run.name) in series
        ]
        conflict = str(error).partition(". ")[0]
        raise InputError(
            f"run {undone[0].run_id} cannot be undone yet, because the remaining loads "
            f"would then conflict: {conflict}. First undo the newest conflicting load. The most "
            f"recent loads since run {undone[0].run_id} are: "
            f"{', '.join(later_ids[-_MAX_RUN_IDS_SHOWN:])}."
        ) from None
