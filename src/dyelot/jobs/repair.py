"""Rebuild what a store has lost from what it has left."""

from dyelot.feedback.summary import Summary, counted
from dyelot.jobs.trends import redo_trends
from dyelot.loads import KINDS
from dyelot.loads.running import republish
from dyelot.settings import Settings
from dyelot.spectra.datasets import Datasets
from dyelot.store.damage import Damage, describe_damage, has_lost
from dyelot.store.ledger import Run
from dyelot.store.salvage import open_damaged
from dyelot.store.schemas import SCHEMAS
from dyelot.store.writer import Writer

_NAMED = 5  # runs of a kind


def repair(settings: Settings) -> Summary:
    """Rebuild lost logs from the tables, and then every table from the logs, in one commit."""
    with open_damaged(settings.store, wait=settings.wait) as (writer, damage):
        if not damage:
            return Summary("Repair", settings.store, facts={"Found": "nothing: the store is whole"})
        facts = {"Found": "; ".join(describe_damage(writer.layout, damage))}
        loads = [run for run in writer.runs if run.kind in KINDS and run.status == "completed"]
        undoable = [load for load in loads if load.undoable]
        run = writer.new_run("repair")
        notes = []
        for kind in KINDS.values():
            if has_lost(damage, *kind.logs):
                notes += kind.rebuild(writer, damage)
        _forget_altered_tables(writer, damage)
        notes += republish(writer, loads)
        redo_trends(writer, settings)
        writer.complete_tables()
        run.end("completed")
        writer.commit()
        writer.mirror(settings)
    facts["Rebuilt"] = "every table"
    facts["Undo"] = _describe_final([load for load in undoable if not load.undoable])
    return writer.summary(run, "Repair", facts, notes)


def _forget_altered_tables(writer: Writer, damage: Damage) -> None:
    for name in damage:
        if name.partition("/")[0] in SCHEMAS:
            writer.changes.delete(writer.layout.root / name)
    writer.changes.delete(Datasets(writer).published)  # or their files are taken to be current


def _describe_final(runs: list[Run]) -> str:
    if not runs:
        return "works as before"
    parts = []
    for kind in dict.fromkeys(run.kind for run in runs):
        ids = [run.run_id for run in runs if run.kind == kind]
        named = ", ".join(ids) if len(ids) <= _NAMED else f"{ids[0]} to {ids[-1]}"
        parts.append(f"{counted(len(ids), f'{kind} run')} ({named})")
    return f"these can no longer be undone: {'; '.join(parts)}"
