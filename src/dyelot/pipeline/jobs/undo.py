"""Take back a load."""

from dyelot.errors import InputError, suggestion
from dyelot.feedback.summary import Summary
from dyelot.pipeline.jobs.trends import restage_trends
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.open_load import stage_tables_of
from dyelot.settings import Settings
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer, open_and_mirror

_SUGGESTED = 5  # runs named in a message


def undo(run_id: str, settings: Settings) -> Summary:
    """Republish every table as if that run had never been. Its finished work stays for reuse."""
    with open_and_mirror(settings, create=False) as writer:
        target = _find(writer.runs, run_id)
        undone = [target, *writer.within(target)]
        if not all(load.undoable for load in undone):
            raise InputError(
                f"{run_id} can no longer be undone: its rows were lost, and a repair rebuilt them "
                "from the tables, in which they cannot be told from other runs'."
            )
        with writer.run("undo", source=target.run_id) as run:
            for load in undone:
                load.status = "undone"
            notes = _republish_without(writer, undone)
            restage_trends(writer, settings)
        what = " ".join(str(part) for part in (target.kind, target.name, target.date) if part)
        return writer.summary(run, "Undo", {"Taken back": f"{target.run_id} ({what})"}, notes)


def _is_load(run: Run) -> bool:
    return run.kind in KINDS or run.kind == "backfill"


def _find(runs: list[Run], run_id: str) -> Run:
    found = next((run for run in runs if run.run_id == run_id), None)
    if found is None:
        known = [run.run_id for run in runs if _is_load(run) and run.status == "completed"]
        hint = suggestion(run_id, known[-_SUGGESTED:]) if known else ""
        raise InputError(f"there is no run {run_id!r}. {hint}".strip())
    if not _is_load(found):
        raise InputError(f"{run_id} is a run of `{found.kind}`, which loads nothing")
    if found.status != "completed":
        raise InputError(f"{run_id} is {found.status}, so there is nothing to take back")
    return found


def _republish_without(writer: Writer, undone: list[Run]) -> list[str]:
    """A later load may have been accepted only because of one of these."""
    try:
        return stage_tables_of(writer, undone)
    except InputError as error:
        series = {(run.kind, run.name) for run in undone}
        later = [
            run.run_id
            for run in writer.runs[undone[0].number :]
            if run.status == "completed" and (run.kind, run.name) in series
        ]
        why = str(error).partition(". ")[0]
        raise InputError(
            f"without that run, {why}. First undo the later of those loads, among "
            f"{', '.join(later[-_SUGGESTED:])}."
        ) from None
