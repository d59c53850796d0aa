"""Spectra in the store: immutable models and batches, and for each load a list of its own."""

import json
from pathlib import Path
from typing import NamedTuple

import polars as pl
import xxhash

from dyelot.store.layout import put_in_place
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS
from dyelot.store.transaction import COMPRESSION, part_name
from dyelot.store.writer import Writer

BATCH = {
    **{
        name: kind
        for name, kind in SCHEMAS["spectra"].items()
        if name not in ("dataset", "item_id")
    },
    "named": pl.Boolean(),
    **dict.fromkeys(("daylight_l", "daylight_a", "daylight_b"), pl.Float64()),
    "name": pl.String(),
}


class Reduced(NamedTuple):
    """What a run recorded of its dataset."""

    batches: dict[str, list[str]]
    """The keys of each model's batches, in input order."""
    named: bool
    """Whether any sample has an id that could be a SKU."""


class Datasets:
    """The store's private spectra."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._folder = writer, writer.layout.private / "spectra"

    def model_file(self, model_id: str) -> Path:
        return self._folder / "models" / f"{model_id}.npz"

    def model_rows(self, model_id: str) -> Path:
        return self._folder / "models" / f"{model_id}.parquet"

    def batch_file(self, key: str) -> Path:
        return self._folder / "batches" / f"{key}.parquet"

    def keep(self, target: Path, content: bytes | pl.DataFrame) -> None:
        """Store finished work at once, whatever becomes of the run."""
        scratch = self._writer.changes.scratch()
        if isinstance(content, bytes):
            scratch.write_bytes(content)
        else:
            content.write_parquet(scratch, compression=COMPRESSION, statistics=False)
        put_in_place(scratch, target)

    def record(self, run: Run, load: Reduced) -> None:
        """Stage a load, which replaces its dataset."""
        self._writer.changes.stage(self._load_file(run)).write_text(json.dumps(load._asdict()))

    def standing(self) -> dict[str, Reduced]:
        """Return each dataset's last load, the newest first."""
        loads: dict[str, Reduced] = {}
        for run in reversed(self._writer.loads("spectra")):
            path = self._writer.changes.pending(self._load_file(run))
            if path and run.name is not None and run.name not in loads:
                loads[run.name] = Reduced(**json.loads(path.read_bytes()))
        return loads

    def rows(self, load: Reduced) -> pl.LazyFrame:
        """Return a load's spectra in input order."""
        grids = [
            pl.scan_parquet([*map(self.batch_file, keys)], glob=False)
            for keys in load.batches.values()
        ]
        return grids[0] if len(grids) == 1 else pl.concat(grids).sort("position")

    def named_samples(self) -> pl.LazyFrame | None:
        """Return the samples that could be SKUs, newest dataset first, if there are any."""
        parts = [self.rows(load).filter("named") for load in self.standing().values() if load.named]
        return pl.concat(parts) if parts else None

    def publish(self, skus: pl.LazyFrame | None) -> None:
        """Stage the datasets whose rows or items have changed. Without `skus`, ids are items."""
        changes, loads = self._writer.changes, self.standing()
        state = self._folder / "published.json"
        before = json.loads(path.read_bytes()) if (path := changes.pending(state)) else {}
        now = {}
        for name, load in loads.items():
            rows = self.rows(load).with_columns(dataset=pl.lit(name))
            if skus is None:
                rows, links = rows.with_columns(item_id=pl.when("named").then("sample_id")), b"own"
            else:
                ids = rows.filter("named").select(sku="sample_id")
                found = ids.join(skus, on="sku").unique().sort("sku").collect()
                sku = pl.when("named").then("sample_id")
                rows = rows.join(
                    found.lazy(), left_on=sku, right_on="sku", how="left", maintain_order="left"
                )
                links = found.write_csv().encode()
            now[name] = xxhash.xxh3_64_hexdigest(json.dumps(load).encode() + links)
            if now[name] != before.get(name):
                changes.publish("spectra", rows, part_name(name))
        if now != before:
            changes.keep_parts("spectra", map(part_name, loads))
            models = sorted({model for load in loads.values() for model in load.batches})
            tables = [pl.scan_parquet(self.model_rows(model), glob=False) for model in models]
            changes.publish(
                "spectral_models",
                pl.concat([pl.LazyFrame(schema=SCHEMAS["spectral_models"]), *tables]),
            )
            changes.stage(state).write_text(json.dumps(now))

    def _load_file(self, run: Run) -> Path:
        return self._folder / "loads" / f"{run.number}.json"
