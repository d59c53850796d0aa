"""The write-ahead record of a commit, called its *intent*, which makes the commit atomic.

The intent lists the files to replace or delete, and is written before any of them changes. If the
writer crashes, the next writer finds the intent and finishes the commit.
"""

import json
import os
from pathlib import Path

from dyelot.store.layout import MANIFEST_FILE, Layout, flush_to_disk

Intent = dict[str, str | None]
"""Maps each file's relative path to the staged file that replaces it, or to None to delete it."""
LEASE_KEY = "lease"
"""In a bucket, the intent's file also holds the writer's lease under this key."""


def read_intent(layout: Layout) -> Intent:
    """Return the intent: the saved list of file changes of a running or interrupted commit.

    The result is empty if no commit is unfinished, as is usual.
    """
    try:
        intent: Intent = json.loads(layout.intent.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except ValueError:
        # The intent is written atomically, so only a bad copy of the store can truncate it. The
        # check against the manifest will then report any files that were lost.
        return {}
    intent.pop(LEASE_KEY, None)
    return intent


def committed_path(layout: Layout, name: str, intent: Intent) -> Path:
    """Return the path from which to read the committed content of the store's file `name`.

    `intent` lists the file changes of an unfinished commit. If that commit has not yet moved the
    new content into place, the path is that of the temporary file in the staging folder.
    """
    staged = intent.get(name)
    if staged and (layout.staging / staged).exists():
        return layout.staging / staged
    return layout.root / name


def finish_commit(layout: Layout) -> None:
    """Carry out a commit's saved list of file changes (its intent), and then delete the list.

    New files are moved from the staging folder into place, and then old files are deleted. This is
    idempotent, so it is safe to call again after a crash, or when no commit is unfinished.
    """
    intent = read_intent(layout)
    # The manifest comes first, so that an older dyelot refuses a store that is half migrated.
    for name in sorted(intent, key=lambda name: name != MANIFEST_FILE):
        source = committed_path(layout, name, intent)
        if source.parent == layout.staging:
            (layout.root / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(source, layout.root / name)
    # Deletions come last, so that no reader ever finds a table without a file.
    for name, staged in intent.items():
        if staged is None:
            (layout.root / name).unlink(missing_ok=True)
    for folder in {(layout.root / name).parent for name in intent}:
        if folder.exists():
            flush_to_disk(folder)
    layout.intent.unlink(missing_ok=True)
