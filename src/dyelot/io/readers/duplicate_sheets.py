"""Detect sheets that only copy or summarise other sheets, so that no row is counted twice."""

import re
from collections import Counter

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.sheets import WorkbookSheet

_TOTAL_ROW = r"(?i)^\s*(grand |sub-?)?(totals?|totaal|summe|gesamt)\b"
_SUMMARY_TITLE = re.compile(r"(?i)\b(summary|totals?|overview|pivot|ytd|recap|gesamt|totaal)\b")
_COPY_TITLE = re.compile(r"(?i)\b(copy|backup|kopie|copie|all)\b|\(\d\)$")
_MIN_COPIED_BLOCK_ROWS = 3  # this many consecutive rows do not match by chance
_NEAR_COPY_SHARE = 0.9  # a sheet with a larger share of its rows on another sheet may be a copy
_TOTAL_DECIMALS = 2  # totals must agree to this many decimal places


def drop_duplicate_sheets(
    file_name: str, sheets: list[WorkbookSheet]
) -> tuple[list[WorkbookSheet], dict[str, str]]:
    """Drop the sheets that duplicate or sum other sheets.

    Returns the remaining sheets, and a dict from each dropped sheet's title to the reason. Raises
    `InputError` if a sheet looks like a copy or a summary but does not match exactly.
    """
    if len(sheets) == 1:
        return sheets, {}
    rows_by_title = {sheet.title: _data_rows(sheet) for sheet in sheets}
    skip_reasons = _find_copied_sheets(file_name, rows_by_title)
    for title in list(rows_by_title):
        others = [
            rows_by_title[other]
            for other in rows_by_title
            if other != title and other not in skip_reasons
        ]
        if title in skip_reasons or not others:
            continue
        if _is_summary_of(title, rows_by_title[title], pl.concat(others, how="diagonal")):
            skip_reasons[title] = "it holds the totals of the other sheets"
        elif _SUMMARY_TITLE.search(title) and not all(map(_SUMMARY_TITLE.search, rows_by_title)):
            raise _double_counting_error(
                file_name,
                f"{title!r} is named like a summary, but its totals differ from the other sheets'",
            )
    return [sheet for sheet in sheets if sheet.title not in skip_reasons], skip_reasons


def _data_rows(sheet: WorkbookSheet) -> pl.DataFrame:
    """Return a sheet's rows without empty rows, empty columns and rows of totals."""
    rows = sheet.aligned_rows
    is_total = pl.any_horizontal(pl.all().str.contains(_TOTAL_ROW)).fill_null(False)
    rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()), ~is_total)
    return rows.select(column.name for column in rows if column.count())


def _find_copied_sheets(file_name: str, rows_by_title: dict[str, pl.DataFrame]) -> dict[str, str]:
    """Find the sheets that only copy another sheet, and map their titles to a reason to skip them.

    A sheet is a copy if all its rows are on a longer or earlier sheet, and one of these holds:

    - The title of either sheet suggests a copy, such as "Backup" or "All".
    - Its rows are consecutive and in the same order on the other sheet.
    - It is one of several sheets that together make up the other sheet.

    Raises `InputError` if a sheet is no such copy, but nearly all its rows are on another sheet. If
    that other sheet wholly contains some sheet, a single shared row is enough to raise.
    """
    skip_reasons: dict[str, str] = {}
    titles = sorted(rows_by_title, key=lambda title: -rows_by_title[title].height)
    for i, longer in enumerate(titles):
        if longer in skip_reasons:
            continue
        shorter = [title for title in titles[i + 1 :] if title not in skip_reasons]
        shared_counts = {
            title: _count_shared_rows(rows_by_title[title], rows_by_title[longer])
            for title in shorter
        }
        contained = [
            title for title in shorter if 0 < shared_counts[title] == rows_by_title[title].height
        ]
        contained_row_count = sum(shared_counts[title] for title in contained)
        is_their_union = len(contained) > 1 and contained_row_count == len(rows_by_title[longer])
        for title in shorter:
            rows = rows_by_title[title]
            is_named_as_copy = _COPY_TITLE.search(title) or _COPY_TITLE.search(longer)
            max_allowed_overlap = 0 if contained else _NEAR_COPY_SHARE * rows.height
            if title in contained and (
                is_their_union
                or is_named_as_copy
                or _is_contiguous_block(rows, rows_by_title[longer])
            ):
                skip_reasons[title] = f"all its rows are also on the sheet {longer!r}"
            elif shared_counts[title] > max_allowed_overlap:
                raise _double_counting_error(
                    file_name, f"{title!r} has rows that are also on the sheet {longer!r}"
                )
    return skip_reasons


def _row_hashes(part: pl.DataFrame, whole: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Return a hash of each row of both sheets, using only the columns that they share."""
    columns = [column for column in part.columns if column in whole.columns]
    if not columns:
        return pl.Series(dtype=pl.UInt64), pl.Series(dtype=pl.UInt64)
    return part.select(columns).hash_rows(), whole.select(columns).hash_rows()


def _count_shared_rows(part: pl.DataFrame, whole: pl.DataFrame) -> int:
    """Count the rows that two sheets have in common, as the size of a multiset intersection."""
    part_hashes, whole_hashes = _row_hashes(part, whole)
    return (
        Counter(part_hashes.filter(part_hashes.is_in(whole_hashes.implode())))
        & Counter(whole_hashes.filter(whole_hashes.is_in(part_hashes.implode())))
    ).total()


def _is_contiguous_block(part: pl.DataFrame, whole: pl.DataFrame) -> bool:
    """Return whether all rows of `part` appear in `whole` consecutively and in the same order.

    A very short `part` gives False, because it could match by chance.
    """
    part_hashes, whole_hashes = _row_hashes(part, whole)
    return (
        len(part_hashes) >= _MIN_COPIED_BLOCK_ROWS
        and part_hashes.to_numpy().tobytes() in whole_hashes.to_numpy().tobytes()
    )


def _is_summary_of(title: str, sheet: pl.DataFrame, others: pl.DataFrame) -> bool:
    """Return whether a sheet holds the totals of `others`, the rows of all the other sheets.

    Some column must have the same non-zero total in `sheet` and in `others`. Unless the sheet's
    `title` suggests a summary, both of these must hold too:

    - The sheet has fewer rows than `others`.
    - That column's subtotals also agree, when the rows are grouped by some other column.
    """
    is_named_as_summary = bool(_SUMMARY_TITLE.search(title))
    if sheet.height >= others.height and not is_named_as_summary:
        return False
    shared_columns = [column for column in sheet.columns if column in others.columns]
    for column in shared_columns:
        total = pl.col(column).cast(pl.Float64, strict=False).sum().round(_TOTAL_DECIMALS)
        sheet_total = sheet.select(total).item()
        if not sheet_total or sheet_total != others.select(total).item():
            continue
        if is_named_as_summary:
            return True
        for key in set(shared_columns) - {column}:
            subtotals = sheet.group_by(key).agg(total).sort(key)
            other_subtotals = others.group_by(key).agg(total).sort(key)
            if subtotals.height > 1 and subtotals.equals(other_subtotals):
                return True
    return False


def _double_counting_error(file_name: str, problem: str) -> InputError:
    """Return the error for a sheet whose rows might be counted twice."""
    return InputError(
        f"{file_name}: the sheet {problem}, so some rows might be counted twice. Leave a sheet "
        "out with --skip-sheet, or name each sheet to read with --sheet."
    )
