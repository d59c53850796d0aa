"""Rebuild what a store has lost from what it has left."""

import shutil

from dyelot.feedback.summary import Summary, pluralise
from dyelot.pipeline.jobs.trends import restage_trends
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.open_load import stage_tables_of
from dyelot.settings import Settings
from dyelot.spectral.spectra.datasets import Datasets
from dyelot.store.damage import Damage, describe_damage, is_log_damaged
from dyelot.store.layout import MANIFEST_FILE, PRIVATE_FOLDER
from dyelot.store.ledger import Run, published_runs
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
        final_before = {load.number for load in loads if not load.undoable}
        run = writer.new_run("repair")
        notes = _unfinished_commit(writer, damage)
        for kind in KINDS.values():
            if is_log_damaged(damage, *kind.logs):
                notes += kind.rebuild_logs(writer, damage)
        notes += _set_aside_altered_tables(writer, run, damage)
        writer.changes.delete(Datasets(writer).published)  # or their files are taken to be current
        notes += stage_tables_of(writer, loads)
        restage_trends(writer, settings)
        writer.complete_tables()
        writer.complete(run)
        writer.mirror(settings.mirror, settings.downloads)
    newly_final = [load for load in loads if not load.undoable and load.number not in final_before]
    facts["Rebuilt"] = "every table"
    facts["Undo"] = _describe_final(newly_final)
    return writer.summary(run, "Repair", facts, notes)


def _unfinished_commit(writer: Writer, damage: Damage) -> list[str]:
    """Say so if a kill fell in a commit, and what would have finished it is lost too."""
    if MANIFEST_FILE not in damage or PRIVATE_FOLDER not in damage:
        return []
    last = published_runs(writer.layout)[-1:]
    return [
        f"LOST: the end of run {run.run_id} ({run.kind}), which was killed. Some tables may show "
        "its work and others not, so check them, or restore a backup."
        for run in last
        if run.status == "running"
    ]


def _set_aside_altered_tables(writer: Writer, run: Run, damage: Damage) -> list[str]:
    """They are about to be replaced, and nothing says that they hold nothing of worth."""
    layout = writer.layout
    folder = layout.private / "before-repair" / run.run_id
    for name in damage:
        if name.partition("/")[0] in SCHEMAS and (layout.root / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(layout.root / name, folder / name)
            writer.changes.delete(layout.root / name)
    return [f"The altered tables are kept in {folder}."] if folder.exists() else []


def _describe_final(runs: list[Run]) -> str:
    if not runs:
        return "works as before"
    parts = []
    for kind in dict.fromkeys(run.kind for run in runs):
        ids = [run.run_id for run in runs if run.kind == kind]
        named = ", ".join(ids) if len(ids) <= _NAMED else f"{ids[0]} to {ids[-1]}"
        parts.append(f"{pluralise(len(ids), f'{kind} run')} ({named})")
    return f"these can no longer be undone: {'; '.join(parts)}"
