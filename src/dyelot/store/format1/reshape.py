"""Migrate a store from format 1 to format 2.

Each log is written in version 1 of its schema. Later changes to a log are applied by the log's own
`upgrades`.
"""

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

# The private folders that both formats share, each with the pattern of its files' names.
_UNCHANGED_FILE_PATTERNS = {
    "spectra/loads": r"\d+\.json",
    "spectra/batches": r"[0-9a-f]{32}\.parquet",
    "spectra/models": r"[0-9a-f]{16}\.(parquet|npz)",
    "sales/batches": r"\d+-\d+\.parquet",
}


def migrate(old: OldStore) -> tuple[Transaction, list[Run]]:
    """Convert a store from format 1 to format 2, and return the changes and the runs to commit.

    Files that cannot be read are left out of the migrated store.
    """
    changes = Transaction(old.layout, Manifest())
    runs = [_migrate_run(old, run) for run in old.runs]
    _adopt_files(old, changes)
    _migrate_photo_logs(old, changes)
    _delete_weights(old, changes)
    _save_calibrated_names(old, changes, runs)
    calibrations = old.loads("calibrate")
    if calibrations and not is_reset(calibrations[-1]):
        # Keep the list of items whose label contradicts their photo, which cannot be recomputed.
        save_disagreements(changes, calibrations[-1])
    _migrate_corrections(old, changes)
    _redact_secrets(old, changes)
    if old.has_stale_trends():
        # This matches no hash of the input tables, so the trends still count as out of date.
        changes.manifest.trends_from = UNKNOWN_INPUTS
    elif old.table("trends").head(1).collect().height:
        changes.trends = "current"
    return changes, runs


def _add_batch(changes: Transaction, log: str, rows: pl.LazyFrame) -> None:
    """Add a file of `rows` to the internal log in the folder `log`, at the next commit."""
    Log(log, rows.collect_schema()).add(changes, rows)


def _delete_untracked(changes: Transaction, path: Path) -> None:
    """Delete a format 1 file that the manifest does not list, at the next commit.

    The file is first registered as dyelot's own (adopted), because a transaction deletes no others.
    """
    changes.adopt(path)
    changes.delete(path)


def _replace_log(old: OldStore, changes: Transaction, log: str, rows: pl.LazyFrame) -> None:
    """Replace the format 1 files of the log in the folder `log` with `rows`, at the next commit."""
    _add_batch(changes, log, rows)
    for batch in old.log_files(log):
        changes.delete(batch)


def _migrate_run(old: OldStore, run: Run) -> Run:
    """Return a copy of a run's history entry in format 2, with the secrets in its URLs redacted.

    A trends run's options move from `source` to `settings`. A calibration (a run that tunes the
    colour naming model) gains an outcome in `settings`, which format 1 did not record:

    - "reset" if it restored the default model.
    - "kept" if it saved new weights.
    - "no gain" otherwise.
    """
    run = run.model_copy(deep=True)
    if run.kind == "trends" and run.source:
        run.settings, run.source = json.loads(run.source), None
    if run.kind == "calibrate" and is_reset(run):
        run.settings["outcome"] = "reset"
    elif run.kind == "calibrate":
        run.settings["outcome"] = "kept" if old.weights_file(run).exists() else "no gain"
    run.source = run.source and redact_text(run.source)
    run.message = run.message and redact_text(run.message)
    return run


def _adopt_files(old: OldStore, changes: Transaction) -> None:
    """List the store's existing logs, tables and report in the new manifest, as dyelot's own.

    A user's files in the same folders are not listed. The next commit deletes any unreadable
    Parquet files, and the record of which spectra were published.
    """
    private = old.layout.private
    logs = ("records", "colours", "sightings", "thumbnails", "corrections", "sales/pointers")
    files = [path for log in logs for path in old.log_files(log)]
    files += [path for table in SCHEMAS for path in old.table_files(table)]
    for folder, pattern in _UNCHANGED_FILE_PATTERNS.items():
        files += [path for path in (private / folder).glob("*") if re.fullmatch(pattern, path.name)]
    for path in files:
        changes.adopt(path)
        if path.suffix == ".parquet" and not is_readable_parquet(path):
            changes.delete(path)
    if old.loads("trends") and old.layout.report.exists():
        changes.adopt(old.layout.report)
    # Without this file, the spectra are published again, which fills their new columns.
    _delete_untracked(changes, private / "spectra" / "published.json")


def _migrate_photo_logs(old: OldStore, changes: Transaction) -> None:
    """Convert the logs of photos' colours (`colours`) and locations (`sightings`) to format 2.

    - The colours' names move to the `past_names` log.
    - The measurements stay in `colours`. Each gains its `recipe` (the hash of the palette
      settings), which is looked up in the log of catalogue items by the photo's hash (`key`).
    - Photo locations that contain a secret are dropped from `sightings`.
    """
    recipes = old.photos().select("key", "recipe").drop_nulls().unique("key").collect().lazy()
    colours = old.log("colours").join(recipes, on="key")
    name_columns = ("family", "shade", "name", "main")
    # `evidence_version` says which version of the colour family classifier scored the photo.
    measured = colours.drop(name_columns).with_columns(evidence_version=pl.lit(1, pl.UInt8))
    _replace_log(old, changes, "colours", measured)
    _add_batch(changes, "past_names", _past_name_rows(colours.drop_nulls("family"), None))
    sightings = old.log("sightings").drop("recipe")
    secret_locations = _redactions(sightings, "location", redact_text)
    _replace_log(
        old,
        changes,
        "sightings",
        sightings.filter(~pl.col("location").is_in(list(secret_locations))),
    )


def _past_name_rows(colours: pl.LazyFrame, calibration: int | None) -> pl.LazyFrame:
    """Return rows for `past_names`, the log of what each model has called each photo's colours.

    `calibration` is the number of the run that tuned the naming model to a retailer's labels, or
    None if the names came from the untuned model.
    """
    # A colour is identified by its photo's hash (`key`), the hash of the palette settings
    # (`recipe`) and its `rank` in the palette. `family`, `shade` and `name` name it, from broadest
    # to finest. `main` marks the colour that gives the photo its colour family.
    return colours.select(
        *("key", "recipe", "rank", "family", "shade", "name", "main"),
        model=pl.lit(NAMING_VERSION),
        calibration=pl.lit(calibration, pl.Int32),
        run=pl.lit(calibration or 0, pl.Int32),
    )


def _delete_weights(old: OldStore, changes: Transaction) -> None:
    """Delete the calibrations' weights at the next commit, since the model they adjusted is gone.

    A calibration tuned the colour naming model to a retailer's labels. The colour names that it
    gave are kept.
    """
    for run in old.runs:
        if run.kind == "calibrate" and old.weights_file(run).exists():
            _delete_untracked(changes, old.weights_file(run))


def _save_calibrated_names(old: OldStore, changes: Transaction, runs: list[Run]) -> None:
    """Preserve the colour names that a calibration gave, by copying them to the `past_names` log.

    A calibration tuned the colour naming model to a retailer's labels, and saved new model weights.
    Nothing is copied if the store uses the untuned model. If the file of weights is lost, the names
    are credited to the last calibration, whose outcome in `runs` becomes "kept" (its weights were
    used).
    """
    in_force = old.calibration_with_weights()
    if old.has_lost_weights():
        in_force = old.loads("calibrate")[-1]
        runs[in_force.number].settings["outcome"] = "kept"
    if in_force:
        names = old.published_names.lazy().unique(["key", "rank"])
        _add_batch(changes, "past_names", _past_name_rows(names, in_force.number))


def _migrate_corrections(old: OldStore, changes: Transaction) -> None:
    """Split the log of users' colour corrections into the two logs that format 2 uses.

    A *version* is the set of corrections that one catalogue load used. `versions` says which load
    used which version, and `entries` holds each version's rows. Format 1 did not store the colour
    name that the user typed, such as "navy", so each entry keeps that name's colour family, such as
    blue.
    """
    rows = old.log("corrections").with_columns(version=pl.format("run {}", "run"))
    dates = {run.number: run.day for run in old.loads("catalogue")}
    date = pl.col("run").replace_strict(dates, default=None, return_dtype=pl.Date)
    versions = rows.select("feed", "run", "version", date=date).drop_nulls("date").unique()
    # Format 1 used the last run's corrections, whatever that run's date. To keep them in force, no
    # version may be dated later than a version that was loaded after it.
    versions = versions.sort("run").with_columns(pl.col("date").cum_min(reverse=True))
    entries = rows.drop_nulls("sku").select("version", "sku", "hex", "family")
    _add_batch(changes, "corrections/versions", versions)
    _add_batch(changes, "corrections/entries", entries)
    for batch in old.log_files("corrections"):
        changes.delete(batch)


def _redactions(rows: pl.LazyFrame, column: str, redact: Callable[[str], str]) -> dict[str, str]:
    """Map each value of a column that contains a secret to its redacted form.

    Only values with a character or marker that could introduce a secret are passed to `redact`.
    """
    candidates = rows.select(pl.col(column).filter(pl.col(column).str.contains("[?#;=]|s--")))
    redacted_forms = {text: redact(text) for text in candidates.unique().collect()[column]}
    return {text: redacted for text, redacted in redacted_forms.items() if redacted != text}


def _redact_secrets(old: OldStore, changes: Transaction) -> None:
    """Redact secrets from the URLs of sales files and photos, in the internal logs and the tables.

    Format 1 recognised secrets by only a few parameter names, and published all the others.
    """
    pointers = old.log("sales/pointers")
    if redacted_sources := _redactions(pointers, "source", redact_text):
        redacted = pointers.with_columns(pl.col("source").replace(redacted_sources))
        _replace_log(old, changes, "sales/pointers", redacted)
    photos = pl.concat([old.photos().select("image"), old.table("images").select("image")])
    redacted_images = _redactions(
        photos, "image", lambda name: split_secrets(name, web=is_http(name)).public
    )
    if not redacted_images:
        return
    photo = pl.element().struct.with_fields(pl.field("image").replace(redacted_images))
    records = old.log("records").with_columns(pl.col("photos").list.eval(photo))
    _replace_log(old, changes, "records", records)
    for table in ("items", "images", "disagreements"):
        if changes.pending_path(old.layout.table_file(table)):
            changes.publish(
                table, old.table(table).with_columns(pl.col("image").replace(redacted_images))
            )
