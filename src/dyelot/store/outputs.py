"""Keep a command's output from replacing a source, a config, or a file of a store."""

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import xxhash

from dyelot.errors import InputError
from dyelot.io.dated import DATE_PLACEHOLDER
from dyelot.io.urls import is_url
from dyelot.store.layout import HTML_PAGES, MANIFEST_FILE, PRIVATE_FOLDER
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS

_STORE_ENTRIES = {*SCHEMAS, *HTML_PAGES, MANIFEST_FILE, PRIVATE_FOLDER}


def path_id(path: str | Path, store: str | Path) -> str:
    """Return a hash of a local file's path. It survives moving the file and the store together."""
    real = os.path.realpath(path)
    name = real if is_url(str(store)) else os.path.relpath(real, os.path.realpath(store))
    return xxhash.xxh3_64_hexdigest(os.fsencode(name))


def refuse_store_files(target: Path) -> None:
    """Raise `InputError` if a path is one of any store's own files, or is in one of its folders."""
    real = target.resolve()
    for entry in (real, *real.parents):
        if entry.name.lower() in _STORE_ENTRIES and (entry.parent / MANIFEST_FILE).exists():
            raise InputError(
                f"{target} belongs to the store {entry.parent}, and writing there would break it. "
                "Choose another path for the output."
            )


def refuse_loaded_files(target: Path, store: str | Path, runs: Sequence[Run]) -> None:
    """Raise `InputError` if one of a store's runs has read the file `target`."""
    if not target.exists():
        return
    # Every file in a source folder may be read, unless it is a folder of photos.
    own_id, *folder_ids = (path_id(path, store) for path in (target, *target.resolve().parents))
    for run in runs:
        ids = {*run.source_ids, *run.path_ids}
        if own_id in ids or (
            run.kind != "catalogue"
            and ids.intersection(folder_ids)
            and target.suffix.lower() != ".html"
        ):
            raise _input_error(target, f"was loaded by a `{run.kind}` run")
    # Older releases kept only the paths as they were typed.
    typed = {path for run in runs if not run.path_ids for path in (run.source or "").split(", ")}
    refuse_inputs(target, typed)


def refuse_inputs(target: Path, inputs: Iterable[str | Path | None]) -> None:
    """Raise `InputError` if `target` is one of some input files, which may have `*` or `{date}`."""
    for name in map(str, filter(None, inputs if target.exists() else ())):
        pattern = glob.escape(DATE_PLACEHOLDER.sub("*", name)).replace("[*]", "*")
        matches = [] if is_url(name) else glob.glob(pattern, recursive=True)
        if any(os.path.exists(match) and target.samefile(match) for match in matches):
            raise _input_error(target, "is one of dyelot's inputs")


def _input_error(target: Path, cause: str) -> InputError:
    return InputError(
        f"{target} {cause}, and the output would replace it. Choose another path for the output."
    )
