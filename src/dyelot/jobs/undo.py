"""Take back a load."""

import polars as pl

from dyelot.errors import InputError, suggestion
from dyelot.feedback.summary import Summary
from dyelot.items.publish import publish_items
from dyelot.report.page import publish_report
from dyelot.sales.overlap import publish_sales
from dyelot.settings import Settings, TrendsSettings
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS
from dyelot.store.writer import Writer, writing
from dyelot.trends.publish import TABLES, has_sales, publish_trends

_LOADS = ("catalogue", "spectra", "sales", "calibrate", "backfill")


def undo(run_id: str, settings: Settings) -> Summary:
    """Republish every table as if that run had never been. Its finished work stays for reuse."""
    with writing(settings, create=False) as writer:
        target = _find(writer.runs, run_id)
        with writer.run("undo", source=target.run_id) as run:
            undone = [
                r
                for r in writer.runs
                if target.run_id in (r.run_id, r.parent) and r.status == "completed"
            ]
            for load in undone:
                load.status = "undone"
            try:
                republish(writer, undone)
            except InputError as error:
                later = [r.run_id for r in writer.loads("sales") if r.number > target.number]
                why = str(error).partition(". ")[0]
                raise InputError(
                    f"without that run, {why}. First undo the later of those loads, among "
                    f"{', '.join(later[-5:])}."
                ) from None
            if target.kind == "calibrate":
                writer.changes.publish(
                    "disagreements", pl.DataFrame(schema=SCHEMAS["disagreements"])
                )
            _redo_trends(writer, settings)
        what = " ".join(str(part) for part in (target.kind, target.name, target.date) if part)
        return writer.summary(run, "Undo", {"Taken back": f"{target.run_id} ({what})"}, [])


def republish(writer: Writer, loads: list[Run]) -> None:
    """Stage the tables that some loads bear on."""
    if any(load.kind in ("catalogue", "spectra", "calibrate") for load in loads):
        publish_items(writer)
    for feed in {load.name for load in loads if load.kind == "sales" and load.name}:
        publish_sales(writer, feed)


def _find(runs: list[Run], run_id: str) -> Run:
    found = next((run for run in runs if run.run_id == run_id), None)
    if found is None:
        recent = [run.run_id for run in runs if run.kind in _LOADS and run.status == "completed"][
            -5:
        ]
        raise InputError(
            f"there is no run {run_id!r}. {suggestion(run_id, recent) if recent else ''}".strip()
        )
    if found.kind not in _LOADS:
        raise InputError(f"{run_id} is a run of `{found.kind}`, which loads nothing")
    if found.status != "completed":
        raise InputError(f"{run_id} is {found.status}, so there is nothing to take back")
    return found


def _redo_trends(writer: Writer, settings: Settings) -> None:
    """Bring the trends up to date, if the store has any, with the settings that made them."""
    for last in writer.loads("trends")[-1:]:
        if has_sales(writer.changes):
            trends = publish_trends(
                writer.changes, TrendsSettings.model_validate_json(str(last.source))
            )
            publish_report(writer, trends, settings)
        else:
            for table in TABLES:
                writer.changes.publish(table, pl.DataFrame(schema=SCHEMAS[table]))
            writer.changes.delete(writer.layout.root / "report.html")
