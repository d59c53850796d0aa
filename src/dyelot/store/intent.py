"""The record of a commit that is under way. Whoever finds one lying about finishes it."""

import json
import os
from pathlib import Path

from dyelot.store.layout import MARKER, Layout, sync

Intent = dict[str, str | None]
"""For each file by name, the staged file that replaces it, or None to delete it."""


def read_intent(layout: Layout) -> Intent:
    """Return the commit that is under way, or was cut short. Usually there is none."""
    try:
        intent: Intent = json.loads(layout.intent.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except ValueError:  # only a bad copy is cut short, and the manifest will say what that cost
        return {}
    return intent


def committed_path(layout: Layout, name: str, intent: Intent) -> Path:
    """Return where a reader finds a file's committed content: staged, until it is renamed."""
    staged = intent.get(name)
    if staged and (layout.staging / staged).exists():
        return layout.staging / staged
    return layout.root / name


def finish_commit(layout: Layout) -> None:
    """Carry out the recorded intent. Doing so twice is harmless."""
    intent = read_intent(layout)
    # The marker comes first, so that an older dyelot is kept out of a store that is half migrated.
    for name in sorted(intent, key=lambda name: name != MARKER):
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
            sync(folder)
    layout.intent.unlink(missing_ok=True)
