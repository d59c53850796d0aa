"""`dyelot init`: scan a folder for exports and photos, and write a job's config for them."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import islice
from pathlib import Path

from dyelot.errors import DyelotError, InputError
from dyelot.io.readers.read import TABLE_SUFFIXES, format_suffix, open_table
from dyelot.photos.images.formats import EXTENSIONS
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.kind import LoadKind

# Pairs of regex and replacement. Applied in order, they turn the file names of a series of daily
# exports into one source pattern.
_FILE_NAME_SUBSTITUTIONS = (
    (r"20\d\d-\d\d-\d\d", "{date}"),
    (r"(?<!\d)20\d\d[01]\d[0-3]\d(?!\d)", "{date:%Y%m%d}"),
    (r"(?<=\})[T_ -]?\d[\d_:-]{3,}", "*"),  # a time of day
    (r"\{date[^/}]*\}[^/]*\{date[^/}]*\}", "*"),  # a range of days
)
_SKIPPED_FOLDER_MARKERS = ("dyelot.json", "pyvenv.cfg", "conda-meta")  # a store, venv or conda env
_MAX_TABLES_OPENED = 200  # files that share a source pattern count as one table


@dataclass
class FolderContents:
    """The sources found in a folder, as relative paths with `{date}` in place of any date."""

    sources: dict[str, list[str]] = field(default_factory=dict)
    """The sources for each kind of load."""
    unused: list[str] = field(default_factory=list)
    """The table files that did not become a source of any kind of load."""


def scan_folder(folder: Path) -> FolderContents:
    """Scan a folder and return the sources that it holds for each kind of load.

    - Files whose paths differ only in a date form one source. Its kind is recognised from one
      example file.
    - Only the first `_MAX_TABLES_OPENED` tables are examined. The rest are reported as unused.
    - If no table of products is found, the subfolder with the most photos is the catalogue.
    """
    example_by_pattern: dict[str, Path] = {}
    photo_counts: Counter[str] = Counter()
    for path in _visible_files(folder):
        if path.suffix[1:].lower() in EXTENSIONS:
            photo_counts[path.parts[0] if len(path.parts) > 1 else "."] += 1
        elif path.suffix:
            example_by_pattern[_source_pattern(path)] = folder / path
    table_patterns = (
        pattern for pattern in example_by_pattern if format_suffix(pattern) in TABLE_SUFFIXES
    )
    tables_over_limit = set(islice(table_patterns, _MAX_TABLES_OPENED, None))
    example_by_pattern |= {pattern: folder / pattern for pattern, _ in photo_counts.most_common(1)}
    contents = FolderContents()
    for pattern, path in example_by_pattern.items():
        kind = None if pattern in tables_over_limit else _detect_kind(path)
        if kind and (kind.takes_several_sources() or kind.name not in contents.sources):
            contents.sources.setdefault(kind.name, []).append(pattern)
        elif path.is_file() and format_suffix(pattern) in TABLE_SUFFIXES:
            contents.unused.append(pattern)
    return contents


def _visible_files(folder: Path) -> Iterator[Path]:
    """Yield the relative path of each non-hidden file, skipping stores and Python environments."""
    for root, subfolders, file_names in os.walk(folder):
        visible = (name for name in subfolders if not name.startswith("."))
        subfolders[:] = sorted(
            name for name in visible if not _is_store_or_environment(Path(root, name))
        )
        for name in sorted(file_names):
            if not name.startswith((".", "~")):
                yield Path(root, name).relative_to(folder)


def _is_store_or_environment(folder: Path) -> bool:
    return any((folder / marker).exists() for marker in _SKIPPED_FOLDER_MARKERS)


def _source_pattern(path: Path) -> str:
    """Return a path as a source pattern, with `{date}` for a date and `*` for a time or a range."""
    pattern = path.as_posix()
    for regex, replacement in _FILE_NAME_SUBSTITUTIONS:
        pattern = re.sub(regex, replacement, pattern)
    return pattern


def _detect_kind(path: Path) -> LoadKind | None:
    """Return the kind of load that a file or folder most likely belongs to, or None."""
    header = _read_header(path)
    scores = {name: kind.score_source(path, header) for name, kind in KINDS.items()}
    best_name = max(scores, key=scores.__getitem__)
    return KINDS[best_name] if scores[best_name] else None


def _read_header(path: Path) -> list[str]:
    """Return a table's column headings, or [] if the path cannot be read as a table."""

    def header_score(cells: Sequence[str]) -> float:
        return max(kind.score_header(cells) for kind in KINDS.values())

    try:
        with open_table(str(path), header_score) as table:
            return table.header
    except (DyelotError, OSError):
        return []


def write_config(folder: Path, target: Path) -> FolderContents:
    """Write a config to `target` with the sources found in `folder`, and return what was found.

    The config is a copy of the template that explains every setting in a comment.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder with your exports and photos.")
    if target.exists():
        raise InputError(
            f"the config file {target} exists already. Move it, or choose another file name with "
            "--config."
        )
    contents = scan_folder(folder)
    text = files("dyelot.configs").joinpath("everything.toml").read_text(encoding="utf-8")
    for kind, sources in contents.sources.items():
        paths = [Path(os.path.relpath(folder / name, target.parent)).as_posix() for name in sources]
        text = _with_source(text, kind, paths)
    target.write_text(text, encoding="utf-8")
    return contents


def _with_source(config: str, kind: str, paths: list[str]) -> str:
    """Return the config's text with `source` set to `paths` in the section `[kind]`."""
    line = f"source = {json.dumps(paths[0] if len(paths) == 1 else paths, ensure_ascii=False)}"
    before, heading, after = config.partition(f"[{kind}]\n")
    if not heading:
        return f"{config}\n[{kind}]\n{line}\n"
    return before + heading + re.sub("(?m)^# source = .*", lambda _: line, after, count=1)
