"""Stage a store of format 1 as format 2, with each log as its version 1 has it."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import polars as pl

from dyelot.io.urls import is_http, redact_text, split_secrets
from dyelot.store.format1.store import NAMING_VERSION, OldStore, is_reset
from dyelot.store.label_disagreements import save_disagreements
from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.manifest import UNKNOWN_INPUTS, Manifest
from dyelot.store.schemas import SCHEMAS, is_readable_parquet
from dyelot.store.transaction import Transaction

_UNCHANGED = {
    "spectra/loads": r"\d+\.json",
    "spectra/batches": r"[0-9a-f]{32}\.parquet",
    "spectra/models": r"[0-9a-f]{16}\.(parquet|npz)",
    "sales/batches": r"\d+-\d+\.parquet",
}


def migrate(old: OldStore) -> tuple[Transaction, list[Run]]:
    """Return the changes and the ledger, for one commit. What cannot be read is left out."""
    changes = Transaction(old.layout, Manifest())
    runs = [_reshaped_run(old, run) for run in old.runs]
    _adopt_files(old, changes)
    _photos(old, changes)
    _remove_weights(old, changes)
    _calibrated_names(old, changes, runs)
    calibrations = old.loads("calibrate")
    if calibrations and not is_reset(calibrations[-1]):
        save_disagreements(changes, calibrations[-1])
    _corrections(old, changes)
    _hide_secrets(old, changes)
    if old.has_stale_trends():
        changes.manifest.trends_from = UNKNOWN_INPUTS
    elif old.table("trends").head(1).collect().height:
        changes.trends = "current"
    return changes, runs


def _add(changes: Transaction, log: str, rows: pl.LazyFrame) -> None:
    Log(log, rows.collect_schema()).add(changes, rows)


def _remove(changes: Transaction, path: Path) -> None:
    """Only a file that is known to be dyelot's is ever deleted."""
    changes.adopt(path)
    changes.delete(path)


def _replace(old: OldStore, changes: Transaction, log: str, rows: pl.LazyFrame) -> None:
    _add(changes, log, rows)
    for batch in old.batches(log):
        changes.delete(batch)


def _reshaped_run(old: OldStore, run: Run) -> Run:
    run = run.model_copy(deep=True)
    if run.kind == "trends" and run.source:
        run.settings, run.source = json.loads(run.source), None
    if run.kind == "calibrate" and is_reset(run):
        run.settings["outcome"] = "reset"
    elif run.kind == "calibrate":
        run.settings["outcome"] = "kept" if old.weights(run).exists() else "no gain"
    run.source = run.source and redact_text(run.source)
    run.message = run.message and redact_text(run.message)
    return run


def _adopt_files(old: OldStore, changes: Transaction) -> None:
    """Enter in the manifest all that format 1 wrote, and nothing that a user put beside it."""
    private = old.layout.private
    logs = ("records", "colours", "sightings", "thumbnails", "corrections", "sales/pointers")
    files = [path for log in logs for path in old.batches(log)]
    files += [path for table in SCHEMAS for path in old.parts(table)]
    for folder, name in _UNCHANGED.items():
        files += [path for path in (private / folder).glob("*") if re.fullmatch(name, path.name)]
    for path in files:
        changes.adopt(path)
        if path.suffix == ".parquet" and not is_readable_parquet(path):
            changes.delete(path)
    if old.loads("trends") and old.layout.report.exists():
        changes.adopt(old.layout.report)
    _remove(changes, private / "spectra" / "published.json")  # so that new columns get filled


def _photos(old: OldStore, changes: Transaction) -> None:
    """Part what was measured from what it was called. A key's recipe stands in its records."""
    recipes = old.photos().select("key", "recipe").drop_nulls().unique("key").collect().lazy()
    colours = old.log("colours").join(recipes, on="key")
    names = ("family", "shade", "name", "main")
    measured = colours.drop(names).with_columns(evidence_version=pl.lit(1, pl.UInt8))
    _replace(old, changes, "colours", measured)
    _add(changes, "past_names", _past_names(colours.drop_nulls("family"), None))
    sightings = old.log("sightings").drop("recipe")
    secret = _changed(sightings, "location", redact_text)
    _replace(old, changes, "sightings", sightings.filter(~pl.col("location").is_in(list(secret))))


def _past_names(colours: pl.LazyFrame, calibration: int | None) -> pl.LazyFrame:
    return colours.select(
        *("key", "recipe", "rank", "family", "shade", "name", "main"),
        model=pl.lit(NAMING_VERSION),
        calibration=pl.lit(calibration, pl.Int32),
        run=pl.lit(calibration or 0, pl.Int32),
    )


def _remove_weights(old: OldStore, changes: Transaction) -> None:
    """Calibrations adjusted a model that is gone. The names that they gave stay."""
    for run in old.runs:
        if run.kind == "calibrate" and old.weights(run).exists():
            _remove(changes, old.weights(run))


def _calibrated_names(old: OldStore, changes: Transaction, runs: list[Run]) -> None:
    in_force = old.calibration_with_weights()
    if old.has_lost_weights():
        in_force = old.loads("calibrate")[-1]
        runs[in_force.number].settings["outcome"] = "kept"
    if in_force:
        names = old.published_names.lazy().unique(["key", "rank"])
        _add(changes, "past_names", _past_names(names, in_force.number))


def _corrections(old: OldStore, changes: Transaction) -> None:
    """A correction's word was not stored, so the family that it gave is kept."""
    rows = old.log("corrections").with_columns(version=pl.format("run {}", "run"))
    dates = {run.number: run.day for run in old.loads("catalogue")}
    date = pl.col("run").replace_strict(dates, default=None, return_dtype=pl.Date)
    versions = rows.select("feed", "run", "version", date=date).drop_nulls("date").unique()
    # The last run's corrections counted, whatever its date. So none may be dated after a later one.
    versions = versions.sort("run").with_columns(pl.col("date").cum_min(reverse=True))
    entries = rows.drop_nulls("sku").select("version", "sku", "hex", "family")
    _add(changes, "corrections/versions", versions)
    _add(changes, "corrections/entries", entries)
    for batch in old.batches("corrections"):
        changes.delete(batch)


def _changed(rows: pl.LazyFrame, column: str, hide: Callable[[str], str]) -> dict[str, str]:
    """Return the public form of each of a column's values that has a secret."""
    doubtful = rows.select(pl.col(column).filter(pl.col(column).str.contains("[?#;=]|s--")))
    forms = {text: hide(text) for text in doubtful.unique().collect()[column]}
    return {text: public for text, public in forms.items() if public != text}


def _hide_secrets(old: OldStore, changes: Transaction) -> None:
    """Format 1 knew a secret only by a few names, and published the others."""
    pointers = old.log("sales/pointers")
    if sources := _changed(pointers, "source", redact_text):
        hidden = pointers.with_columns(pl.col("source").replace(sources))
        _replace(old, changes, "sales/pointers", hidden)
    photos = pl.concat([old.photos().select("image"), old.table("images").select("image")])
    images = _changed(photos, "image", lambda name: split_secrets(name, web=is_http(name)).public)
    if not images:
        return
    photo = pl.element().struct.with_fields(pl.field("image").replace(images))
    records = old.log("records").with_columns(pl.col("photos").list.eval(photo))
    _replace(old, changes, "records", records)
    for table in ("items", "images", "disagreements"):
        if changes.pending(old.layout.table_file(table)):
            changes.publish(table, old.table(table).with_columns(pl.col("image").replace(images)))
