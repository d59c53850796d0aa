"""Store datasets of reduced spectra, and publish them as `spectra` and `spectral_models`.

Models and batches of spectra are immutable private files, which several loads may share. Each load
has a JSON file that lists its models and batches.
"""

import datetime as dt
import json
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import polars as pl
import xxhash

from dyelot.colour.naming.version import naming_version
from dyelot.colour.naming.vocabulary import DYED
from dyelot.spectral.spectra.colour_names import with_colour_names
from dyelot.store.layout import safe_file_stem
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS, scan_with_schema
from dyelot.store.transaction import FAST_COMPRESSION
from dyelot.store.writer import Writer

_DERIVED_COLUMNS = ("dataset", "item_id", "family", "shade", "date")
_SAMPLE_KEY = ["sample_id", "condition"]
BATCH_SCHEMA = {
    **{name: kind for name, kind in SCHEMAS["spectra"].items() if name not in _DERIVED_COLUMNS},
    **dict.fromkeys(("daylight_l", "daylight_a", "daylight_b"), pl.Float64()),
}
"""The schema of a batch file. The `daylight` columns are CIELAB under D65, for naming colours."""


class Reduced(NamedTuple):
    """The models and the batches of compressed spectra that make up one load.

    The field names are the keys of the load's JSON file, and the `repr` goes into the hash that
    decides whether a dataset must be published again.
    """

    batches: dict[str, list[str]]
    """For each model id, the keys of the batches that the model encoded, in input order."""
    named: bool
    """Whether any sample has an id that could be a SKU."""


class DatasetLoad(NamedTuple):
    """One load of a dataset: its run, and the models and batches that the run stored."""

    run: Run
    reduced: Reduced


class Datasets:
    """Reads and writes the store's internal files of spectra, and builds the tables from them."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._changes = writer.changes
        self._folder = writer.layout.private / "spectra"
        self.published_hashes_file = self._folder / "published.json"
        """A JSON file that shows which datasets have changed since `spectra` was last written.

        It maps each dataset to a hash of everything that its rows of that table were built from.
        """

    def model_file(self, model_id: str) -> Path:
        """Return the path of a fitted model's `.npz` file, which is needed to encode spectra."""
        return self._folder / "models" / f"{model_id}.npz"

    def model_rows_file(self, model_id: str) -> Path:
        """Return the path of the file that holds a model's rows of the `spectral_models` table."""
        return self._folder / "models" / f"{model_id}.parquet"

    def batch_file(self, key: str) -> Path:
        """Return the path of the Parquet file that holds a batch of reduced spectra."""
        return self._folder / "batches" / f"{key}.parquet"

    def load_file(self, run: Run) -> Path:
        """Return the path of the JSON file that lists a run's models and batches."""
        return self._folder / "loads" / f"{run.number}.json"

    def required_files(self, reduced: Reduced) -> list[Path]:
        """Return the files of spectra and of models that a load's tables are built from."""
        batches = [self.batch_file(key) for keys in reduced.batches.values() for key in keys]
        return [*batches, *map(self.model_rows_file, reduced.batches)]

    def save_immediately(self, target: Path, content: bytes | pl.DataFrame) -> None:
        """Write a finished model or batch of spectra to `target` now, before the run commits.

        The file survives if the run fails, so that the next run can reuse the work.
        """
        scratch = self._changes.scratch_path()
        if isinstance(content, bytes):
            scratch.write_bytes(content)
        else:
            content.write_parquet(scratch, compression=FAST_COMPRESSION, statistics=False)
        self._writer.layout.save(scratch, target)

    def has_file(self, path: Path) -> bool:
        """Return whether the store has one of the datasets' files, and if so, make it readable."""
        return self._writer.layout.available(path)

    def stage_load(self, run: Run, reduced: Reduced) -> None:
        """Add a load's files to the transaction, so that they join the store when it commits.

        `reduced` lists the load's models and its batches of compressed spectra. Their files are
        added, with a new JSON file that holds the list.
        """
        for path in (*self.required_files(reduced), *map(self.model_file, reduced.batches)):
            # During a repair, a file may be absent from its final path: a rebuilt file is already
            # in the transaction, and a model's `.npz` file may be lost.
            if self._writer.layout.exists(path):
                self._changes.adopt(path)
        self._changes.stage(self.load_file(run)).write_text(json.dumps(reduced._asdict()))

    def read_load(self, run: Run) -> Reduced | None:
        """Return the list of a run's models and batches of spectra, or None if none is stored."""
        path = self._changes.pending_path(self.load_file(run))
        return Reduced(**json.loads(path.read_bytes())) if path else None

    def active_loads(self) -> dict[str, list[DatasetLoad]]:
        """Return each dataset's loads of spectra, newest first, without those since replaced."""
        loads_by_dataset: dict[str, dict[int, DatasetLoad]] = {}
        for run in self._writer.loads("spectra"):
            if reduced := self.read_load(run):
                loads = loads_by_dataset.setdefault(str(run.name), {})
                loads[run.number] = DatasetLoad(run, reduced)
        return {
            name: [
                loads[run.number]
                for run in drop_replaced_loads([load.run for load in loads.values()])
            ]
            for name, loads in loads_by_dataset.items()
        }

    def rows(self, reduced: Reduced) -> pl.LazyFrame:
        """Return the compressed spectra of one load, in the order in which they were read.

        `reduced` lists the load's batch files, by the model that encoded them.
        """
        self._changes.pending_paths(self.required_files(reduced))  # fetches them together
        rows_by_model = [
            scan_with_schema(
                BATCH_SCHEMA, [self._readable_path(self.batch_file(key)) for key in keys]
            )
            for keys in reduced.batches.values()
        ]
        return (
            rows_by_model[0]
            if len(rows_by_model) == 1
            else pl.concat(rows_by_model).sort("position")
        )

    def _readable_path(self, target: Path) -> Path:
        """Return the path of a file's uncommitted new version if it has one, or else `target`."""
        return self._changes.pending_path(target) or target

    def _current_rows_by_load(self, loads: list[DatasetLoad]) -> list[pl.LazyFrame]:
        """Return the rows of each load, without the samples that a newer load measured again.

        `loads` are one dataset's loads, newest first. Samples are matched by id and measurement
        condition. The column `named` is false where the id is only a row number or a pixel's
        position, and such rows are always kept.
        """
        rows_by_load = [
            self.rows(load.reduced).with_columns(date=pl.lit(load.run.day)) for load in loads
        ]
        if len(rows_by_load) == 1:
            return rows_by_load
        # `age` numbers the loads from 0 for the newest. `position` is a row's number in its load.
        samples = pl.concat(
            rows.filter("named").select(*_SAMPLE_KEY, "position", age=age)
            for age, rows in enumerate(rows_by_load)
        )
        outdated = samples.filter(pl.col("age") > pl.col("age").min().over(_SAMPLE_KEY)).collect()
        outdated_positions = dict(outdated.group_by("age").agg("position").rows())
        return [
            rows.filter(~pl.col("position").is_in(outdated_positions.get(age, [])))
            for age, rows in enumerate(rows_by_load)
        ]

    def count(self, loads: list[DatasetLoad]) -> int:
        """Return the number of current spectra in some loads of a dataset, given newest first."""
        rows = pl.concat(self._current_rows_by_load(loads))
        return int(rows.select(pl.len()).collect().item())

    def spectra_with_possible_skus(self) -> pl.LazyFrame | None:
        """Return the current spectra whose sample ids could be SKUs, from all the datasets.

        These are the rows marked `named`: their ids are not row numbers or pixel positions. The
        newest load's rows come first. Returns None if no load has such ids.
        """
        loads_with_skus = [
            (load.run, rows)
            for loads in self.active_loads().values()
            for load, rows in zip(loads, self._current_rows_by_load(loads), strict=True)
            if load.reduced.named
        ]
        loads_with_skus.sort(key=lambda pair: _chronological_key(pair[0]), reverse=True)
        return (
            pl.concat(rows.filter("named") for _, rows in loads_with_skus)
            if loads_with_skus
            else None
        )

    def publish(self, skus: pl.LazyFrame | None) -> None:
        """Rewrite the `spectra` table for each dataset that changed, to take effect at the commit.

        A dataset has changed if its loads, the rules for naming colours, or the items that its SKUs
        match have changed. `spectral_models` is then rewritten too. `skus` maps each SKU to its
        item. If `skus` is None, each sample id is used as the item id.
        """
        datasets = self.active_loads()
        hashes_file = self._changes.pending_path(self.published_hashes_file)
        old_hashes = json.loads(hashes_file.read_bytes()) if hashes_file else None
        new_hashes = {}
        for name, loads in datasets.items():
            rows, links_text = _with_item_ids(
                pl.concat(reversed(self._current_rows_by_load(loads))), skus
            )
            days_and_loads = [(load.run.day, load.reduced) for load in loads]
            # `DYED` holds reference colours of dyed fabric, which affect the colour names.
            inputs = f"{naming_version()} {DYED} {days_and_loads} {links_text}"
            new_hashes[name] = xxhash.xxh3_64_hexdigest(inputs.encode())
            if old_hashes is None or new_hashes[name] != old_hashes.get(name):
                rows = with_colour_names(_fill_viewing_conditions(rows)).with_columns(
                    dataset=pl.lit(name)
                )
                self._changes.publish("spectra", rows, safe_file_stem(name))
        if new_hashes != old_hashes:
            self._changes.keep_only_parts("spectra", map(safe_file_stem, datasets))
            self._publish_models([load for loads in datasets.values() for load in loads])
            self._changes.stage(self.published_hashes_file).write_text(json.dumps(new_hashes))

    def _publish_models(self, loads: list[DatasetLoad]) -> None:
        """Rewrite the `spectral_models` table in the transaction, with these loads' models."""
        models = sorted({model for load in loads for model in load.reduced.batches})
        files = [self._readable_path(self.model_rows_file(model)) for model in models]
        self._changes.publish(
            "spectral_models", scan_with_schema(SCHEMAS["spectral_models"], files)
        )


def _fill_viewing_conditions(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Fill in a missing illuminant and observer as D65 and 2°, if the row's colour shows them.

    The `daylight_` columns are always CIELAB under D65 and 2°, so a row whose `lab_` columns equal
    them had those viewing conditions too. Other rows keep their nulls.
    """
    is_daylight = pl.all_horizontal(pl.col(f"lab_{x}") == pl.col(f"daylight_{x}") for x in "lab")
    return rows.with_columns(
        pl.col("illuminant").fill_null(pl.when(is_daylight).then(pl.lit("D65"))),
        pl.col("observer").fill_null(pl.when(is_daylight).then(2)),
    )


def _chronological_key(run: Run) -> tuple[dt.date, int]:
    """Return a key that sorts runs from oldest to newest, by date and then by run number."""
    return run.day, run.number


def drop_replaced_loads(loads: list[Run]) -> list[Run]:
    """Return the loads of one dataset that later loads have not replaced, newest first.

    A load is one run of `dyelot spectra`, which either replaces the dataset or appends to it. Its
    `date` is optional, and is not the time at which it ran. The loads that are kept are:

    - the last replacing load, unless it has no date and an appending load read the same source
    - the appending loads after that load, or all of them if that load has no date

    An appending load is dropped if a later one with the same date read all its files again.
    """
    oldest_first = sorted(loads, key=_chronological_key)
    replacing = [run for run in oldest_first if not run.settings.get("append")][-1:]
    appending = [run for run in oldest_first if run.settings.get("append")]
    if replacing and replacing[0].date:
        appending = [
            run for run in appending if _chronological_key(run) > _chronological_key(replacing[0])
        ]
    elif replacing and replacing[0].source in {run.source for run in appending}:
        replacing = []
    kept = list(replacing)
    for _, same_day in groupby(appending, key=lambda run: run.date):
        kept += _drop_repeated_loads(list(same_day))
    return sorted(kept, key=_chronological_key, reverse=True)


def _drop_repeated_loads(loads: list[Run]) -> list[Run]:
    """Drop each load whose files were all read again by one later load. `loads` is oldest first."""
    sources = [set(run.source_ids or [str(run.source)]) for run in loads]
    return [
        run
        for i, run in enumerate(loads)
        if not any(sources[i] <= later for later in sources[i + 1 :])
    ]


def _with_item_ids(rows: pl.LazyFrame, skus: pl.LazyFrame | None) -> tuple[pl.LazyFrame, str]:
    """Return the spectra with an `item_id` column, and a text to hash to detect changed matches.

    `skus` maps each SKU to its item, and the text lists the SKUs and items that matched. If `skus`
    is None, each sample id is its own item id, and the text is a constant. Only rows whose sample
    ids could be SKUs (those where `named` is true) get an item id.
    """
    sku = pl.when("named").then("sample_id")
    if skus is None:
        return rows.with_columns(item_id=sku), "own"
    links = rows.select(sku=sku).join(skus, on="sku").unique().sort("sku").collect()
    linked = rows.join(links.lazy(), left_on=sku, right_on="sku", how="left", maintain_order="left")
    return linked, links.write_csv()
