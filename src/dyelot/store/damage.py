"""Notice that a store is not as its last commit left it."""

from collections import Counter
from collections.abc import Mapping

from dyelot.errors import DamagedStoreError, InputError
from dyelot.store.intent import Intent, committed_path, read_intent
from dyelot.store.layout import MARKER, PAGES, PRIVATE, Layout
from dyelot.store.manifest import Entry, Manifest, entry_of, read_manifest
from dyelot.store.schemas import SCHEMAS

Damage = dict[str, str]
"""What is wrong with each file or folder, by name, in a word or two such as these."""
MISSING, ALTERED, INCOMPLETE, UNVERIFIED = "missing", "altered", "incomplete", "unverified"
_SHOWN = 8


def open_manifest(layout: Layout, intent: Intent | None = None) -> Manifest | None:
    """Return a store's manifest, or None where there is no store. Raises if it has been lost."""
    intent = read_intent(layout) if intent is None else intent
    manifest = read_manifest(committed_path(layout, MARKER, intent))
    if manifest is None and is_store(layout):
        raise damage_error(layout, {MARKER: ALTERED if layout.marker.exists() else MISSING})
    return manifest


def is_store(layout: Layout) -> bool:
    """Whether a folder has any trace of a store's history."""
    traces = (layout.spare_marker, layout.ledger, layout.part("runs"))
    return any(path.exists() for path in traces) or read_manifest(layout.marker) is not None


def not_a_store_error(layout: Layout) -> InputError:
    """Make the error for a command that needs a store, and has none."""
    return InputError(f"{layout.root} is not a dyelot store. Name one with --store.")


def refuse_taken_folder(layout: Layout) -> None:
    """Raise if a new store cannot be made there without touching a user's files."""
    if layout.root.exists() and not layout.root.is_dir():
        raise InputError(f"{layout.root} is a file, and a store is a folder")
    for name in (*SCHEMAS, *PAGES, MARKER):
        if (layout.root / name).exists():
            raise InputError(
                f"{layout.root} is not a dyelot store, yet it holds {name!r}, "
                "which a store would write to. Choose another folder."
            )


def find_damage(layout: Layout, manifest: Manifest, *, thorough: bool = False) -> Damage:
    """Compare each file's size with the manifest's, or if `thorough`, its content."""
    intent = read_intent(layout)
    damage = {}
    for name, entry in manifest.files.items():
        if name not in PAGES:  # people move those about, and the next run writes them anyway
            closely = thorough or name == layout.name(layout.ledger)
            if fault := _fault(layout, name, entry, intent, closely):
                damage[name] = fault
    for name in map(layout.name, (layout.marker, layout.spare_marker)):
        path = committed_path(layout, name, intent)
        if not path.exists():
            damage[name] = MISSING
        elif read_manifest(path) != manifest:
            damage[name] = ALTERED
    return damage


def _fault(layout: Layout, name: str, entry: Entry, intent: Intent, closely: bool) -> str | None:
    path = committed_path(layout, name, intent)
    try:
        same = entry_of(path) == entry if closely else path.stat().st_size == entry.size
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    return None if same else ALTERED


def has_lost(damage: Damage, *folders: str) -> bool:
    """Whether anything in these folders of `_private/` is among the damage."""
    inside = tuple(f"{PRIVATE}/{folder}/" for folder in folders)
    return PRIVATE in damage or any(f"{name}/".startswith(inside) for name in damage)


def describe_damage(layout: Layout, damage: Mapping[str, str]) -> list[str]:
    """Name what is wrong: a folder where it is gone or has several faults, else the file."""
    has_private = any(layout.private.glob("*.json")) or any(layout.private.glob("*/*"))
    if not has_private and any(name.startswith(PRIVATE) for name in damage):
        public = {name: fault for name, fault in damage.items() if not name.startswith(PRIVATE)}
        return [f"{PRIVATE}/ is missing", *_by_folder(layout, public)]
    return _by_folder(layout, damage)


def _by_folder(layout: Layout, damage: Mapping[str, str]) -> list[str]:
    counts = Counter((name.rpartition("/")[0], fault) for name, fault in damage.items())
    said = []
    for name, fault in sorted(damage.items()):
        folder = name.rpartition("/")[0]
        if name in SCHEMAS and fault == MISSING:
            said.append(f"{name}/ is missing")
        elif not (layout.root / folder).exists():
            said.append(f"{folder}/ is missing")
        elif counts[folder, fault] > 1 and folder not in ("", PRIVATE):
            said.append(f"{counts[folder, fault]:,} files of {folder}/ are {fault}")
        else:
            said.append(f"{name} is {fault}")
    return list(dict.fromkeys(said))


def damage_error(layout: Layout, damage: Mapping[str, str]) -> DamagedStoreError:
    """Make the error with which a writer refuses."""
    faults = describe_damage(layout, damage)
    if len(faults) > _SHOWN:
        faults[_SHOWN:] = [f"and {len(faults) - _SHOWN:,} more"]
    return DamagedStoreError(
        f"the store {layout.root} is not whole: {'; '.join(faults)}. Nothing was changed. Restore "
        "that from a backup if you can. Otherwise `dyelot repair` rebuilds it from the rest."
    )
