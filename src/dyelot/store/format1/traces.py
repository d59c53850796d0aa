"""What format 1 left behind that a migration cannot convert."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
import xxhash

from dyelot.store.layout import MANIFEST_FILE, Layout


def photo_key(photo: bytes, recipe: str) -> bytes:
    """Return a photo's key in format 1: the hash of its bytes, seeded with the recipe's hash."""
    return xxhash.xxh3_128_digest(photo, seed=int(recipe, 16))


def job_file(layout: Layout, feed: str) -> Path:
    """Return the file with the last start time of a feed's job.

    Today's file is named after the job's sources, which only the job itself knows.
    """
    return layout.private / f"job-{feed.encode().hex()[:40]}"


def mirror_index(files: Any, read_file: Callable[[str], bytes | None]) -> dict[str, Any]:
    """Convert a mirror's index from format 1. Raises `ValueError` if it is not such an index.

    That index listed only the files, so the mirror's `runs` table identifies the owner.
    """
    if MANIFEST_FILE not in files:
        raise ValueError("not the index of a mirror")
    runs = read_file("runs/part.parquet")
    last_run = pl.read_parquet(io.BytesIO(runs))["run_id"][-1] if runs else None
    return {"last_run": last_run, "files": files}
