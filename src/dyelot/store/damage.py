"""Detect and describe damage to a store: files that are missing or differ from its last commit."""

from collections import Counter
from collections.abc import Mapping

from dyelot.errors import DamagedStoreError, InputError
from dyelot.store.intent import Intent, committed_path, read_intent
from dyelot.store.layout import HTML_PAGES, MANIFEST_FILE, PRIVATE_FOLDER, Layout
from dyelot.store.manifest import FileEntry, Manifest, compute_file_entry, read_manifest
from dyelot.store.schemas import SCHEMAS

Damage = dict[str, str]
"""Maps the relative path of each damaged file or folder to its problem, such as `MISSING`."""
MISSING, ALTERED, INCOMPLETE, UNVERIFIED = "missing", "altered", "incomplete", "unverified"
_MAX_PROBLEMS_SHOWN = 8  # in one error message


def open_manifest(layout: Layout, intent: Intent | None = None) -> Manifest | None:
    """Return a store's manifest (its list of committed files), or None if the folder is no store.

    Raises `DamagedStoreError` if the folder is a store whose manifest is missing or unreadable.
    `intent` lists the file changes of an unfinished commit, and is read from disk if not given.
    """
    intent = read_intent(layout) if intent is None else intent
    manifest = read_manifest(committed_path(layout, MANIFEST_FILE, intent), layout.location)
    if manifest is None and is_store(layout):
        raise damage_error(
            layout, {MANIFEST_FILE: ALTERED if layout.manifest_file.exists() else MISSING}
        )
    return manifest


def is_store(layout: Layout) -> bool:
    """Return whether a folder is a store, even a damaged one, by its manifest or run history."""
    history_files = (layout.manifest_backup, layout.ledger, layout.table_file("runs"))
    return any(map(layout.exists, history_files)) or read_manifest(layout.manifest_file) is not None


def not_a_store_error(layout: Layout) -> InputError:
    """Return the error for a command that needs an existing store, but was given another folder."""
    return InputError(
        f"{layout.location} is not a dyelot store. Give a store's folder or URL with --store."
    )


def validate_new_store_folder(layout: Layout) -> None:
    """Raise `InputError` if creating a store at this path could overwrite a user's files."""
    if layout.root.exists() and not layout.root.is_dir():
        raise InputError(
            f"cannot create a store at {layout.root}: it is a file, and a store must be a folder"
        )
    for name in (*SCHEMAS, *HTML_PAGES, MANIFEST_FILE):
        if layout.exists(layout.root / name):
            raise InputError(
                f"{layout.location} is not a dyelot store, and it already holds {name!r}, "
                "which a new store would write to. Choose another folder."
            )


def find_damage(layout: Layout, manifest: Manifest, *, thorough: bool = False) -> Damage:
    """Return the files of a store that are missing or that differ from its manifest.

    Files are compared by size. With `thorough`, the hash of their content is compared too. The
    ledger of runs is always hashed, and both copies of the manifest are checked against `manifest`.
    """
    intent = read_intent(layout)
    if thorough:
        layout.fetch_all()
    layout.fetch([layout.manifest_backup])
    damage = {}
    for name, entry in manifest.files.items():
        # Users move the HTML pages, and the next run rewrites them anyway.
        if name not in HTML_PAGES:
            compare_hash = thorough or name == layout.relative_name(layout.ledger)
            if problem := _check_file(layout, name, entry, intent, compare_hash):
                damage[name] = problem
    for name in map(layout.relative_name, (layout.manifest_file, layout.manifest_backup)):
        path = committed_path(layout, name, intent)
        if not path.exists():
            damage[name] = MISSING
        elif read_manifest(path) != manifest:
            damage[name] = ALTERED
    return damage


def _check_file(
    layout: Layout, name: str, entry: FileEntry, intent: Intent, compare_hash: bool
) -> str | None:
    """Return `MISSING` or `ALTERED` if a file does not match its manifest entry, or else None.

    `intent` lists the file changes of an unfinished commit, which count as already made.
    """
    path = committed_path(layout, name, intent)
    size = layout.size_of(path)
    if size != entry.size or not compare_hash:
        return MISSING if size is None else ALTERED if size != entry.size else None
    try:
        layout.fetch([path])
        return None if compute_file_entry(path) == entry else ALTERED
    except FileNotFoundError:
        return MISSING
    except DamagedStoreError:
        return ALTERED


def is_log_damaged(damage: Damage, *folders: str) -> bool:
    """Return whether `damage` affects any of these internal logs' folders under `_private/`.

    Damage to `_private/` as a whole affects every subfolder.
    """
    prefixes = tuple(f"{PRIVATE_FOLDER}/{folder}/" for folder in folders)
    return PRIVATE_FOLDER in damage or any(f"{name}/".startswith(prefixes) for name in damage)


def describe_damage(layout: Layout, damage: Mapping[str, str]) -> list[str]:
    """Return a short phrase for each problem in a damaged store, such as "items/ is missing".

    A folder is named in place of its files if it is gone, or if several files in it have the same
    problem. A `_private/` folder that is missing or empty is reported once, as missing.
    """
    has_private = any(map(layout.exists, (layout.ledger, layout.manifest_backup))) or any(
        layout.private.glob("*/*")
    )
    if not has_private and any(name.startswith(PRIVATE_FOLDER) for name in damage):
        other_damage = {
            name: problem for name, problem in damage.items() if not name.startswith(PRIVATE_FOLDER)
        }
        return [f"{PRIVATE_FOLDER}/ is missing", *_describe_by_folder(layout, other_damage)]
    return _describe_by_folder(layout, damage)


def _describe_by_folder(layout: Layout, damage: Mapping[str, str]) -> list[str]:
    """Return a phrase for each damaged file, merging files of one folder with the same problem."""
    counts = Counter((name.rpartition("/")[0], problem) for name, problem in damage.items())
    phrases = []
    for name, problem in sorted(damage.items()):
        folder = name.rpartition("/")[0]
        if name in SCHEMAS and problem == MISSING:
            phrases.append(f"{name}/ is missing")
        elif folder and not layout.exists(layout.root / folder):
            phrases.append(f"{folder}/ is missing")
        elif counts[folder, problem] > 1 and folder not in ("", PRIVATE_FOLDER):
            phrases.append(f"{counts[folder, problem]:,} files of {folder}/ are {problem}")
        else:
            phrases.append(f"{name} is {problem}")
    return list(dict.fromkeys(phrases))


def damage_error(layout: Layout, damage: Mapping[str, str]) -> DamagedStoreError:
    """Return the error for a damaged store, which lists the damage and says how to repair it."""
    problems = describe_damage(layout, damage)
    if len(problems) > _MAX_PROBLEMS_SHOWN:
        problems[_MAX_PROBLEMS_SHOWN:] = [f"and {len(problems) - _MAX_PROBLEMS_SHOWN:,} more"]
    return DamagedStoreError(
        f"the store {layout.location} is damaged: {'; '.join(problems)}. Nothing was changed. "
        "Restore the damaged files from a backup if you can. Otherwise run `dyelot repair`, which "
        "rebuilds them from the rest of the store."
    )
