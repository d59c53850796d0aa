"""Find the sheets that only repeat or sum other sheets, and would count their rows twice."""

import re
from collections import Counter

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.sheets import WorkbookSheet

_TOTAL_ROW = r"(?i)^\s*(grand |sub-?)?(totals?|totaal|summe|gesamt)\b"
_SUMMARY_TITLE = re.compile(r"(?i)\b(summary|totals?|overview|pivot|ytd|recap|gesamt|totaal)\b")
_COPY_TITLE = re.compile(r"(?i)\b(copy|backup|kopie|copie|all)\b|\(\d\)$")
_BEYOND_CHANCE = 3  # so many rows in a run are not alike by chance
_NEARLY_ALL = 0.9
_DECIMALS = 2  # to which sums must agree


def without_repeats(
    name: str, sheets: list[WorkbookSheet]
) -> tuple[list[WorkbookSheet], dict[str, str]]:
    """Return the sheets to read, and why each other is not, by its title. Raise if in doubt."""
    if len(sheets) == 1:
        return sheets, {}
    lines = {sheet.title: _lines(sheet) for sheet in sheets}
    reasons = _repeating(name, lines)
    for title in list(lines):
        others = [lines[other] for other in lines if other != title and other not in reasons]
        if title in reasons or not others:
            continue
        if _sums(title, lines[title], pl.concat(others, how="diagonal")):
            reasons[title] = "it sums the others"
        elif _SUMMARY_TITLE.search(title) and not all(map(_SUMMARY_TITLE.search, lines)):
            raise _doubt(name, f"{title!r} is named like a summary, but is not the others' sum")
    return [sheet for sheet in sheets if sheet.title not in reasons], reasons


def _lines(sheet: WorkbookSheet) -> pl.DataFrame:
    """Return a sheet's filled columns and rows, less its rows of totals."""
    rows = sheet.aligned
    is_total = pl.any_horizontal(pl.all().str.contains(_TOTAL_ROW)).fill_null(False)
    rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()), ~is_total)
    return rows.select(column.name for column in rows if column.count())


def _repeating(name: str, lines: dict[str, pl.DataFrame]) -> dict[str, str]:
    """Find the sheets whose rows all stand in a longer or earlier one."""
    reasons: dict[str, str] = {}
    titles = sorted(lines, key=lambda title: -lines[title].height)
    for i, whole in enumerate(titles):
        if whole in reasons:
            continue
        shorter = [title for title in titles[i + 1 :] if title not in reasons]
        shared = {title: _shared_rows(lines[title], lines[whole]) for title in shorter}
        parts = [title for title in shorter if 0 < shared[title] == lines[title].height]
        is_their_union = len(parts) > 1 and sum(map(shared.__getitem__, parts)) == len(lines[whole])
        for title in shorter:
            named = _COPY_TITLE.search(title) or _COPY_TITLE.search(whole)
            if title in parts and (is_their_union or named or _is_run(lines[title], lines[whole])):
                reasons[title] = f"its rows are on {whole!r} too"
            elif shared[title] > (0 if parts else _NEARLY_ALL * lines[title].height):
                raise _doubt(name, f"{title!r} has rows that are on {whole!r} too")
    return reasons


def _hashes(part: pl.DataFrame, whole: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Hash the rows of two sheets, by the columns that both have."""
    columns = [column for column in part.columns if column in whole.columns]
    if not columns:
        return pl.Series(dtype=pl.UInt64), pl.Series(dtype=pl.UInt64)
    return part.select(columns).hash_rows(), whole.select(columns).hash_rows()


def _shared_rows(part: pl.DataFrame, whole: pl.DataFrame) -> int:
    ours, theirs = _hashes(part, whole)
    return (
        Counter(ours.filter(ours.is_in(theirs.implode())))
        & Counter(theirs.filter(theirs.is_in(ours.implode())))
    ).total()


def _is_run(part: pl.DataFrame, whole: pl.DataFrame) -> bool:
    """Whether a sheet's rows stand together in another, and in the same order."""
    ours, theirs = _hashes(part, whole)
    return len(ours) >= _BEYOND_CHANCE and ours.to_numpy().tobytes() in theirs.to_numpy().tobytes()


def _sums(title: str, sheet: pl.DataFrame, others: pl.DataFrame) -> bool:
    """Whether a shorter sheet has the others' sums of some column, for each value of another."""
    is_named = bool(_SUMMARY_TITLE.search(title))
    if sheet.height >= others.height and not is_named:
        return False
    shared = [column for column in sheet.columns if column in others.columns]
    for column in shared:
        total = pl.col(column).cast(pl.Float64, strict=False).sum().round(_DECIMALS)
        ours = sheet.select(total).item()
        if not ours or ours != others.select(total).item():
            continue
        if is_named:
            return True
        for key in set(shared) - {column}:
            sums, theirs = (rows.group_by(key).agg(total).sort(key) for rows in (sheet, others))
            if sums.height > 1 and sums.equals(theirs):
                return True
    return False


def _doubt(name: str, why: str) -> InputError:
    return InputError(
        f"{name}: the sheet {why}, so rows might count twice. Hide the sheets that should not be "
        "read, or put all the rows that count on one sheet."
    )
