"""`dyelot repair`: rebuild a store's missing or altered files from its intact files."""

import shutil

from dyelot.feedback.summary import Summary, pluralise
from dyelot.pipeline.jobs.trends import restage_trends
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.open_load import stage_tables_of
from dyelot.settings import Settings
from dyelot.spectral.spectra.datasets import Datasets
from dyelot.store.damage import Damage, describe_damage, is_log_damaged
from dyelot.store.layout import MANIFEST_FILE, PRIVATE_FOLDER
from dyelot.store.ledger import Run, read_published_runs
from dyelot.store.salvage import open_damaged
from dyelot.store.schemas import SCHEMAS
from dyelot.store.writer import Writer

_MAX_RUN_IDS_SHOWN = 5  # for each kind of load; more runs are shown as "first to last"


def repair(settings: Settings) -> Summary:
    """Repair a damaged store in one commit, and return a summary of what was rebuilt.

    A store holds internal logs of the loaded data, and the tables that users read. Damaged logs are
    rebuilt from the tables, and then every table is derived again from the logs.
    """
    with open_damaged(settings.store, wait=settings.wait) as (writer, damage):
        if not damage:
            return Summary(
                "Repair", settings.store, facts={"Found": "no damage, so the store is whole"}
            )
        facts = {"Found": "; ".join(describe_damage(writer.layout, damage))}
        loads = [run for run in writer.runs if run.kind in KINDS and run.status == "completed"]
        already_irreversible = {load.number for load in loads if not load.undoable}
        run = writer.new_run("repair")
        notes = _interrupted_commit_notes(writer, damage)
        for kind in KINDS.values():
            if is_log_damaged(damage, *kind.logs):
                notes += kind.rebuild_logs(writer, damage)
        notes += _back_up_altered_tables(writer, run, damage)
        # Forget which spectral datasets are published, or their tables would count as up to date.
        writer.changes.delete(Datasets(writer).published_hashes_file)
        notes += stage_tables_of(writer, loads)
        restage_trends(writer, settings)
        writer.stage_missing_tables_and_columns()
        writer.complete(run)
        writer.mirror(settings.mirror, settings.downloads)
    newly_irreversible = [
        load for load in loads if not load.undoable and load.number not in already_irreversible
    ]
    facts["Rebuilt"] = "every table"
    facts["Undo"] = _describe_lost_undo(newly_irreversible)
    return writer.summary(run, "Repair", facts, notes)


def _interrupted_commit_notes(writer: Writer, damage: Damage) -> list[str]:
    """Return a warning if the last run may have published only some of its tables.

    That happens when a run is killed while it commits. The commit can normally be finished later,
    but not if the store has lost both its manifest (its list of files) and `_private/`, the folder
    of dyelot's internal files.
    """
    if MANIFEST_FILE not in damage or PRIVATE_FOLDER not in damage:
        return []
    last_runs = read_published_runs(writer.layout)[-1:]
    return [
        f"LOST: the end of run {run.run_id} ({run.kind}), which was killed before it finished. "
        "If the run was publishing its tables at the time, some tables include its data and others "
        "do not. Check the tables, or restore the store from a backup."
        for run in last_runs
        if run.status == "running"
    ]


def _back_up_altered_tables(writer: Writer, run: Run, damage: Damage) -> list[str]:
    """Move the altered table files to `_private/before-repair/`, and return a note that says so.

    The repair is about to replace these files, and they may hold data that the user wants.
    """
    layout = writer.layout
    folder = layout.private / "before-repair" / run.run_id
    for name in damage:
        if name.partition("/")[0] in SCHEMAS and (layout.root / name).is_file():
            layout.save(
                shutil.copyfile(layout.root / name, writer.changes.scratch_path()), folder / name
            )
            writer.changes.delete(layout.root / name)
    note = f"The repair replaced altered table files. Copies are kept in {layout.locate(folder)}."
    return [note] if folder.exists() else []


def _describe_lost_undo(runs: list[Run]) -> str:
    """Return the summary's "Undo" fact, naming the runs that the repair made impossible to undo."""
    if not runs:
        return "works as before"
    parts = []
    for kind in dict.fromkeys(run.kind for run in runs):
        ids = [run.run_id for run in runs if run.kind == kind]
        id_list = ", ".join(ids) if len(ids) <= _MAX_RUN_IDS_SHOWN else f"{ids[0]} to {ids[-1]}"
        parts.append(f"{pluralise(len(ids), f'{kind} run')} ({id_list})")
    return f"these runs can no longer be undone: {'; '.join(parts)}"
