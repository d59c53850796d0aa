"""Suggest the columns that could hold a field which no heading names."""

from dyelot.errors import InputError
from dyelot.io.readers.fields import list_columns
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import map_flag
from dyelot.io.readings.headings import fields_named_by

_MAX_COLUMNS_TRIED = 200
_MAX_SUGGESTED = 3
_MAX_USUAL_COUNT = 100_000  # a column whose median is higher holds ids or dates


def likely_columns(file: FeedFile, field: str) -> list[str]:
    """Return the headings of the unused columns that could hold a field, the likeliest first.

    A column that is empty, is all zeros or only numbers the rows is never among them.
    """
    scores = {}
    for column, heading in list(file.unused_columns().items())[:_MAX_COLUMNS_TRIED]:
        sample = file.sample(column)
        is_zero = sample.numbers is not None and not sample.numbers.abs().sum()
        if heading and not (sample.is_empty() or is_zero or sample.numbers_the_rows()):
            scores[heading] = _evidence(file, field, column)
    return sorted((heading for heading in scores if scores[heading] > 0), key=lambda h: -scores[h])


def missing_field_error(file: FeedFile, field: str) -> InputError:
    """Return the error for a file that lacks a required field, with flags that may supply it."""
    if not file.sources:  # the first line may be a customer's, so none of it is quoted
        return InputError(
            f"{file.name} has no header that dyelot recognises. Add a header row, or name the "
            f"columns with flags such as --map {field}=COLUMN."
        )
    flags = [map_flag(field, heading) for heading in likely_columns(file, field)[:_MAX_SUGGESTED]]
    likeliest = f" The likeliest is {', then '.join(flags)}." if flags else ""
    if flags and field == "on_hand":
        likeliest += " If each location has a column, repeat the flag for each."
    return InputError(
        f"{file.name} has no column that looks like {field}. Name it with --map {field}=COLUMN."
        f"{likeliest} Its columns are {list_columns(file.table)}."
    )


def _evidence(file: FeedFile, field: str, column: int) -> float:
    """Score how well a column's values and heading suit a field. Zero or less rules it out."""
    heading, sample, words = file.table.header[column], file.sample(column), file.vocabulary.words
    cell_type = file.vocabulary.fields[field].type
    if cell_type == "date":
        return float(sample.holds_dates)
    if sample.holds_dates:
        return 0
    if cell_type == "count":
        numbers = sample.numbers
        if (
            numbers is None
            or not sample.holds_whole_numbers()
            or words("running").found_in(heading)
        ):
            return 0
        is_small = 2 * (numbers.abs() <= _MAX_USUAL_COUNT).sum() > len(numbers)
        is_other = any(
            words(name).found_in(heading) for name in ("labels", "other_units", "personal")
        )
        is_money = words("money").found_in(heading) or words("other_money").found_in(heading)
        is_other = is_other or words("takes_off").found_in(heading)
        return is_small * (1 + words("units").found_in(heading) - is_other - is_money / 2)
    is_measure = sample.numbers is not None and not sample.holds_whole_numbers()
    is_measure = is_measure or bool(
        sample.numbers is not None and fields_named_by(heading, file.vocabulary)
    )
    is_product = words("product").found_in(heading)
    if is_measure or (words("personal").found_in(heading) and not is_product):
        return 0
    looks_like_codes = sample.texts.str.contains(r"^\S*[\d-]\S*$").all()
    return 1 + 2 * is_product + looks_like_codes + min(len(sample.distinct), 10) / 10
