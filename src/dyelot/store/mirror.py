"""Copy the public tables and the report to object storage, or to another folder."""

import hashlib
import json
from pathlib import Path
from typing import Any

from dyelot.errors import InputError
from dyelot.remote.buckets import filesystem, plain_errors
from dyelot.settings import DownloadSettings
from dyelot.store.layout import Layout
from dyelot.store.schemas import SCHEMAS

_INDEX = "mirror.json"  # at the target: the hash of each file that was sent


def mirror(layout: Layout, target: str, settings: DownloadSettings) -> None:
    """Send what has changed, then remove what dyelot sent earlier and the store no longer has."""
    files, root = filesystem(target, settings)
    local = [
        *(p for table in SCHEMAS for p in (layout.root / table).glob("*.parquet")),
        *layout.root.glob("report.html"),
        layout.marker,
    ]
    digests = {}
    for path in local:
        with path.open("rb") as file:
            digests[path.relative_to(layout.root).as_posix()] = hashlib.file_digest(
                file, "sha1"
            ).hexdigest()
    with plain_errors(f"the tables are published, but not mirrored to {target}"):
        owned = [
            name
            for name in (*SCHEMAS, "report.html", layout.marker.name)
            if files.exists(f"{root}/{name}")
        ]
        there = {
            key.removeprefix(f"{root}/") for name in owned for key in files.find(f"{root}/{name}")
        }
        if files.exists(f"{root}/{_INDEX}"):
            sent = json.loads(files.cat_file(f"{root}/{_INDEX}"))
        elif there:
            raise InputError(
                f"mirror: {target} already holds {min(there)}, which dyelot did not put there"
            )
        else:
            sent = {}
        changed = [name for name in digests if name not in there or sent.get(name) != digests[name]]
        # First claim the files, so that a mirror that is cut short is finished by the next.
        files.pipe_file(f"{root}/{_INDEX}", json.dumps(sent | dict.fromkeys(changed)).encode())
        for name in changed:
            _put(files, layout.root / name, f"{root}/{name}", root)
        for name in (sent.keys() & there) - digests.keys():
            files.rm_file(f"{root}/{name}")
        files.pipe_file(f"{root}/{_INDEX}", json.dumps(digests).encode())


def _put(files: Any, source: Path, target: str, root: str) -> None:
    if "file" in files.protocol:  # an object appears whole, but a file must be renamed to
        files.put_file(str(source), f"{root}/.part")
        files.mv(f"{root}/.part", target)
    else:
        files.put_file(str(source), target)
