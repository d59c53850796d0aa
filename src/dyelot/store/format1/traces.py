"""What format 1 left behind that a migration cannot convert."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
import xxhash

from dyelot.store.layout import MANIFEST_FILE, Layout


def photo_key(photo: bytes, recipe: str) -> bytes:
    """Return a photo's cache key in format 1: the hash of its bytes, seeded with `recipe`.

    `recipe` is the hash of the palette settings, in hexadecimal.
    """
    return xxhash.xxh3_128_digest(photo, seed=int(recipe, 16))


def job_file(layout: Layout, feed: str) -> Path:
    """Return the file in which format 1 recorded the last start of the job that loads a feed.

    A job is the set of loads in one config file. The current format names this file after the job's
    sources, which the store does not know, so a migration cannot rename the file.
    """
    return layout.private / f"job-{feed.encode().hex()[:40]}"


def mirror_index(files: Any, read_file: Callable[[str], bytes | None]) -> dict[str, Any]:
    """Convert a mirror's `mirror.json` (its list of uploaded files) from format 1.

    Format 1 did not record `last_run`, which identifies the store that owns the mirror, so that is
    read from the mirror's `runs` table. Raises `ValueError` if `files` is not such a list.
    """
    if MANIFEST_FILE not in files:
        raise ValueError(f"mirror.json does not list {MANIFEST_FILE}, so dyelot did not write it")
    runs = read_file("runs/part.parquet")
    last_run = pl.read_parquet(io.BytesIO(runs))["run_id"][-1] if runs else None
    return {"last_run": last_run, "files": files}
