"""Write a job's config from what a folder holds."""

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
from dyelot.io.readers.fields import Fields
from dyelot.io.readers.read import TABLE_SUFFIXES, format_suffix, open_table
from dyelot.photos.images.formats import EXTENSIONS
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.kind import LoadKind

# Applied in turn, these make one pattern of the names of a series of exports.
_SERIES = (
    (r"20\d\d-\d\d-\d\d", "{date}"),
    (r"(?<!\d)20\d\d[01]\d[0-3]\d(?!\d)", "{date:%Y%m%d}"),
    (r"(?<=\})[T_ -]?\d[\d_:-]{3,}", "*"),  # a time of day
    (r"\{date[^/}]*\}[^/]*\{date[^/}]*\}", "*"),  # a range of days
)
_FOREIGN = ("dyelot.json", "pyvenv.cfg", "conda-meta")
_MOST_TABLES = 200  # distinct names that are opened


@dataclass
class Survey:
    """What a folder holds, by paths relative to it, with `{date}` for any dates."""

    sources: dict[str, list[str]] = field(default_factory=dict)
    """By kind of load."""
    unused: list[str] = field(default_factory=list)
    """Tables that no kind took."""


def survey(folder: Path) -> Survey:
    """Offer each series of files, and then the folder with most photos, to every kind of load."""
    examples: dict[str, Path] = {}
    photos: Counter[str] = Counter()
    for path in _files(folder):
        if path.suffix[1:].lower() in EXTENSIONS:
            photos[path.parts[0] if len(path.parts) > 1 else "."] += 1
        elif path.suffix:
            examples[_pattern(path)] = folder / path
    tables = (name for name in examples if format_suffix(name) in TABLE_SUFFIXES)
    unopened = set(islice(tables, _MOST_TABLES, None))
    examples |= {name: folder / name for name, _ in photos.most_common(1)}
    found = Survey()
    for name, path in examples.items():
        kind = None if name in unopened else _kind_of(path)
        if kind and (kind.takes_several_sources() or kind.name not in found.sources):
            found.sources.setdefault(kind.name, []).append(name)
        elif path.is_file() and format_suffix(name) in TABLE_SUFFIXES:
            found.unused.append(name)
    return found


def _files(folder: Path) -> Iterator[Path]:
    """Yield the visible files that are in no store, and in no Python environment."""
    for root, inner, names in os.walk(folder):
        visible = (name for name in inner if not name.startswith("."))
        inner[:] = sorted(name for name in visible if not _is_foreign(Path(root, name)))
        for name in sorted(names):
            if not name.startswith((".", "~")):
                yield Path(root, name).relative_to(folder)


def _is_foreign(folder: Path) -> bool:
    return any((folder / marker).exists() for marker in _FOREIGN)


def _pattern(path: Path) -> str:
    pattern = path.as_posix()
    for varying, stand_in in _SERIES:
        pattern = re.sub(varying, stand_in, pattern)
    return pattern


def _kind_of(path: Path) -> LoadKind | None:
    header = _header(path)
    sureness = {name: kind.recognise(path, header) for name, kind in KINDS.items()}
    surest = max(sureness, key=sureness.__getitem__)
    return KINDS[surest] if sureness[surest] else None


def _header(path: Path) -> list[str]:
    """Return a table's header, and nothing for what is no table."""

    def score(cells: Sequence[str]) -> float:
        return max(Fields(kind.headings, {}).score(cells) for kind in KINDS.values())

    try:
        with open_table(str(path), score) as table:
            return table.header
    except (DyelotError, OSError):
        return []


def write_config(folder: Path, target: Path) -> Survey:
    """Write the commented config, with the sources that the folder has filled in."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    if target.exists():
        raise InputError(f"{target} exists already. Move it, or name another file with --config.")
    found = survey(folder)
    text = files("dyelot.configs").joinpath("everything.toml").read_text(encoding="utf-8")
    for kind, sources in found.sources.items():
        paths = [Path(os.path.relpath(folder / name, target.parent)).as_posix() for name in sources]
        text = _with_source(text, kind, paths)
    target.write_text(text, encoding="utf-8")
    return found


def _with_source(config: str, kind: str, paths: list[str]) -> str:
    line = f"source = {json.dumps(paths[0] if len(paths) == 1 else paths, ensure_ascii=False)}"
    before, heading, after = config.partition(f"[{kind}]\n")
    if not heading:
        return f"{config}\n[{kind}]\n{line}\n"
    return before + heading + re.sub("(?m)^# source = .*", lambda _: line, after, count=1)
