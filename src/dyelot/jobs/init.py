"""Write a job's config from what a folder holds."""

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from dyelot.catalogues.exports import EXPORTS
from dyelot.catalogues.sheet import USUAL as LISTING
from dyelot.errors import DyelotError, InputError
from dyelot.images.formats import EXTENSIONS
from dyelot.sales.columns import USUAL as SALES
from dyelot.spectra.grids import band_headings
from dyelot.tables.fields import Fields, plain
from dyelot.tables.read import SUFFIXES, open_table, suffix_of

_INSTRUMENTS = (".cgats", ".ti3", ".cxf", ".mxf", ".qtx", ".hdr", ".mat")
_DATES = {r"20\d\d-\d\d-\d\d": "{date}", r"(?<!\d)20\d\d[01]\d[0-3]\d(?!\d)": "{date:%Y%m%d}"}
_MOST_TABLES = 200  # distinct names that are opened


def _kind(path: Path) -> str | None:
    if path.suffix.lower() in _INSTRUMENTS:
        return "spectra"
    listing, sales = Fields(LISTING, {}), Fields(SALES, {})

    def score(cells: Sequence[str]) -> float:
        return max(listing.score(cells), sales.score(cells))

    try:
        with open_table(str(path), score) as table:
            header = table.header
    except (DyelotError, OSError):
        return None
    names = set(map(plain, header))
    fields = {field for field in SALES if names & set(sales.names(field))}
    sold = {"date", "sku"} <= fields
    if any(export.score(header) for export in EXPORTS):
        return "catalogue"
    if names & set(listing.names("image")) and not (sold and fields & {"quantity", "order_id"}):
        return "catalogue"
    if sold:
        return "sales"
    return "spectra" if band_headings(header) or "wavelength" in names else None


def survey(folder: Path) -> dict[str, list[str]]:
    """Return the sources of each step, relative to the folder, with `{date}` for any dates."""
    tables: dict[str, Path] = {}
    photos: Counter[str] = Counter()
    for root, inner, names in os.walk(folder):
        inner[:] = sorted(
            n for n in inner if n[0] != "." and not Path(root, n, "dyelot.json").exists()
        )
        for name in sorted(name for name in names if name[0] not in ".~"):
            relative = Path(root, name).relative_to(folder)
            if name.rpartition(".")[2].lower() in EXTENSIONS:
                photos[relative.parts[0] if len(relative.parts) > 1 else "."] += 1
            elif suffix_of(name) and suffix_of(name) in (*SUFFIXES, *_INSTRUMENTS):
                pattern = relative.as_posix()
                for date, placeholder in _DATES.items():
                    pattern = re.sub(date, placeholder, pattern)
                pattern = re.sub(r"(?<=\})[T_ -]?\d[\d_:-]{3,}", "*", pattern)  # a time of day
                pattern = re.sub(
                    r"\{date[^/}]*\}[^/]*\{date[^/}]*\}", "*", pattern
                )  # a range of days
                tables[pattern] = folder / relative
    found: dict[str, list[str]] = {"catalogue": [], "spectra": [], "sales": [], "": []}
    for pattern, path in list(tables.items())[:_MOST_TABLES]:
        found[_kind(path) or ""].append(pattern)
    found["catalogue"] += [name for name, _ in photos.most_common(1)]
    return {step: sources for step, sources in found.items() if sources}


def write_config(folder: Path, target: Path) -> tuple[dict[str, list[str]], list[str]]:
    """Write the commented config, with sources filled in. Returns those, and the unused tables."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    if target.exists():
        raise InputError(f"{target} exists already. Move it, or name another file with --config.")
    text, found = (
        files("dyelot.configs").joinpath("everything.toml").read_text(encoding="utf-8"),
        survey(folder),
    )
    passed = found.pop("", []) + [s for s in found.get("catalogue", [])[1:] if suffix_of(s)]
    found = {step: sources[: 1 if step == "catalogue" else None] for step, sources in found.items()}
    for step, sources in found.items():
        paths = [
            Path(os.path.relpath(folder / source, target.parent)).as_posix() for source in sources
        ]
        line = f"source = {json.dumps(paths[0] if len(paths) == 1 else paths, ensure_ascii=False)}"
        before, heading, after = text.partition(f"[{step}]\n")
        text = (
            before
            + heading
            + re.sub("(?m)^# source = .*", line.replace("\\", r"\\"), after, count=1)
        )
    target.write_text(text, encoding="utf-8")
    return found, passed
