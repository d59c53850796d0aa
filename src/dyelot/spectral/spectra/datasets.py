"""Spectra in the store: immutable models and batches, and for each load a list of its own."""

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
from dyelot.store.layout import rename_durably, safe_file_stem
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS, scan_with_schema
from dyelot.store.transaction import COMPRESSION
from dyelot.store.writer import Writer

_DERIVED = ("dataset", "item_id", "family", "shade", "date")
_SAMPLE = ["sample_id", "condition"]
BATCH = {
    **{name: kind for name, kind in SCHEMAS["spectra"].items() if name not in _DERIVED},
    **dict.fromkeys(("daylight_l", "daylight_a", "daylight_b"), pl.Float64()),
}


class Reduced(NamedTuple):
    """What a run recorded of its dataset."""

    batches: dict[str, list[str]]
    """The keys of each model's batches, in input order."""
    named: bool
    """Whether any sample has an id that could be a SKU."""


class Part(NamedTuple):
    """A load that counts."""

    run: Run
    reduced: Reduced


class Datasets:
    """The store's private spectra."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._changes = writer.changes
        self._folder = writer.layout.private / "spectra"
        self.published = self._folder / "published.json"
        """A hash of all that each dataset's public file was made from."""

    def model_file(self, model_id: str) -> Path:
        return self._folder / "models" / f"{model_id}.npz"

    def model_rows(self, model_id: str) -> Path:
        return self._folder / "models" / f"{model_id}.parquet"

    def batch_file(self, key: str) -> Path:
        return self._folder / "batches" / f"{key}.parquet"

    def load_file(self, run: Run) -> Path:
        return self._folder / "loads" / f"{run.number}.json"

    def files_of(self, reduced: Reduced) -> list[Path]:
        """List what a load's tables are made from."""
        batches = [self.batch_file(key) for keys in reduced.batches.values() for key in keys]
        return [*batches, *map(self.model_rows, reduced.batches)]

    def keep(self, target: Path, content: bytes | pl.DataFrame) -> None:
        """Store finished work at once, whatever becomes of the run."""
        scratch = self._changes.scratch()
        if isinstance(content, bytes):
            scratch.write_bytes(content)
        else:
            content.write_parquet(scratch, compression=COMPRESSION, statistics=False)
        rename_durably(scratch, target)

    def record(self, run: Run, reduced: Reduced) -> None:
        """Stage a load, which relies on finished work that was kept."""
        for path in (*self.files_of(reduced), *map(self.model_file, reduced.batches)):
            if path.exists():  # a repair stages its files instead, and has no model to encode with
                self._changes.adopt(path)
        self._changes.stage(self.load_file(run)).write_text(json.dumps(reduced._asdict()))

    def recorded(self, run: Run) -> Reduced | None:
        """Return what a run recorded, if it has got that far."""
        path = self._changes.pending(self.load_file(run))
        return Reduced(**json.loads(path.read_bytes())) if path else None

    def standing(self) -> dict[str, list[Part]]:
        """Return the loads that count of each dataset, the newest first."""
        recorded: dict[str, dict[int, Part]] = {}
        for run in self._writer.loads("spectra"):
            if reduced := self.recorded(run):
                recorded.setdefault(str(run.name), {})[run.number] = Part(run, reduced)
        return {
            name: [parts[run.number] for run in not_replaced([part.run for part in parts.values()])]
            for name, parts in recorded.items()
        }

    def rows(self, reduced: Reduced) -> pl.LazyFrame:
        """Return a load's spectra in input order."""
        grids = [
            scan_with_schema(BATCH, [self._readable(self.batch_file(key)) for key in keys])
            for keys in reduced.batches.values()
        ]
        return grids[0] if len(grids) == 1 else pl.concat(grids).sort("position")

    def _readable(self, target: Path) -> Path:
        return self._changes.pending(target) or target

    def _counting(self, parts: list[Part]) -> list[pl.LazyFrame]:
        """Return the rows of each of a dataset's loads, less the samples that a newer one has."""
        loads = [self.rows(part.reduced).with_columns(date=pl.lit(part.run.day)) for part in parts]
        if len(loads) == 1:
            return loads
        samples = pl.concat(
            rows.filter("named").select(*_SAMPLE, "position", age=age)
            for age, rows in enumerate(loads)
        )
        outdated = samples.filter(pl.col("age") > pl.col("age").min().over(_SAMPLE)).collect()
        positions = dict(outdated.group_by("age").agg("position").rows())
        return [
            rows.filter(~pl.col("position").is_in(positions.get(age, [])))
            for age, rows in enumerate(loads)
        ]

    def count(self, parts: list[Part]) -> int:
        """Return how many spectra a dataset has."""
        rows = pl.concat(self._counting(parts))
        return int(rows.select(pl.len()).collect().item())

    def named_samples(self) -> pl.LazyFrame | None:
        """Return the samples that could be SKUs, the newest load's first, if there are any."""
        named = [
            (part.run, rows)
            for parts in self.standing().values()
            for part, rows in zip(parts, self._counting(parts), strict=True)
            if part.reduced.named
        ]
        named.sort(key=lambda pair: _age(pair[0]), reverse=True)
        return pl.concat(rows.filter("named") for _, rows in named) if named else None

    def publish(self, skus: pl.LazyFrame | None) -> None:
        """Stage the datasets whose rows, names or items changed. Without `skus`, ids are items."""
        datasets = self.standing()
        record = self._changes.pending(self.published)
        before = json.loads(record.read_bytes()) if record else None
        now = {}
        for name, parts in datasets.items():
            rows, links = _with_items(pl.concat(reversed(self._counting(parts))), skus)
            loads = [(part.run.day, part.reduced) for part in parts]
            made_from = f"{naming_version()} {DYED} {loads} {links}"
            now[name] = xxhash.xxh3_64_hexdigest(made_from.encode())
            if before is None or now[name] != before.get(name):
                rows = with_colour_names(_with_light(rows)).with_columns(dataset=pl.lit(name))
                self._changes.publish("spectra", rows, safe_file_stem(name))
        if now != before:
            self._changes.keep_parts("spectra", map(safe_file_stem, datasets))
            self._publish_models([part for parts in datasets.values() for part in parts])
            self._changes.stage(self.published).write_text(json.dumps(now))

    def _publish_models(self, parts: list[Part]) -> None:
        models = sorted({model for part in parts for model in part.reduced.batches})
        files = [self._readable(self.model_rows(model)) for model in models]
        self._changes.publish(
            "spectral_models", scan_with_schema(SCHEMAS["spectral_models"], files)
        )


def _with_light(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Where a batch does not say what its Lab is under, only daylight can be recognised."""
    is_daylight = pl.all_horizontal(pl.col(f"lab_{x}") == pl.col(f"daylight_{x}") for x in "lab")
    return rows.with_columns(
        pl.col("illuminant").fill_null(pl.when(is_daylight).then(pl.lit("D65"))),
        pl.col("observer").fill_null(pl.when(is_daylight).then(2)),
    )


def _age(run: Run) -> tuple[dt.date, int]:
    return run.day, run.number


def not_replaced(loads: list[Run]) -> list[Run]:
    """Keep the last load that replaced a dataset and those that added since, the newest first."""
    oldest_first = sorted(loads, key=_age)
    replacing = [run for run in oldest_first if not run.settings.get("append")][-1:]
    adding = [run for run in oldest_first if run.settings.get("append")]
    if replacing and replacing[0].date:
        adding = [run for run in adding if _age(run) > _age(replacing[0])]
    elif replacing and replacing[0].source in {run.source for run in adding}:
        # A load with no recorded date is kept beside the loads that append, and is as new as its
        # day of loading. It is dropped once its file has been loaded again with a date.
        replacing = []
    kept = list(replacing)
    for _, same_day in groupby(adding, key=lambda run: run.date):
        kept += _not_repeated(list(same_day))
    return sorted(kept, key=_age, reverse=True)


def _not_repeated(loads: list[Run]) -> list[Run]:
    """Drop each load all of whose sources a later one has."""
    sources = [set(run.source_ids or [str(run.source)]) for run in loads]
    return [
        run
        for i, run in enumerate(loads)
        if not any(sources[i] <= later for later in sources[i + 1 :])
    ]


def _with_items(rows: pl.LazyFrame, skus: pl.LazyFrame | None) -> tuple[pl.LazyFrame, str]:
    """Add `item_id`. Also returns a text that changes whenever those do."""
    sku = pl.when("named").then("sample_id")
    if skus is None:
        return rows.with_columns(item_id=sku), "own"
    links = rows.select(sku=sku).join(skus, on="sku").unique().sort("sku").collect()
    linked = rows.join(links.lazy(), left_on=sku, right_on="sku", how="left", maintain_order="left")
    return linked, links.write_csv()
