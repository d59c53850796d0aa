"""Give each count of stock a row, however the file lays out its dates and locations."""

from dyelot.errors import InputError
from dyelot.io.readings import layout
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import map_flag
from dyelot.io.readings.headings import Fit, bare_heading, fields_named_by, qualifier_of
from dyelot.io.readings.presets import location_columns
from dyelot.io.readings.suggestions import missing_field_error
from dyelot.io.select import sql_text


def find_layout(file: FeedFile) -> None:
    """Find the columns of counts, and any dates or locations that headings or sheets give."""
    _refuse_other_kinds_of_table(file)
    if not file.has("sku"):
        raise missing_field_error(file, "sku")
    if columns := _columns_of_locations(file):
        _read_as_locations(file, columns)
    elif not file.has("on_hand"):
        dates = {} if file.has("date") or file.has("received") else layout.date_columns(file)
        if not dates:
            raise _no_counts_error(file)
        layout.unpivot(file, dates, "date", "on_hand")
    if not (file.has("date") or file.is_decided("date")) and layout.sheets_are_dates(file):
        file.decide("date", layout.SHEET_NAME)
    has_locations = file.has("location") and not _is_empty(file, "location")
    if not (has_locations or file.is_decided("location")) and layout.sheets_are_places(file):
        file.decide("location", layout.SHEET_NAME)
    _settle_reserved(file)


def is_available_stock(file: FeedFile) -> bool:
    """Return whether the heading of the counts says that they are net of what is reserved."""
    return file.vocabulary.words("available").found_in(file.source("on_hand"))


def _is_empty(file: FeedFile, field: str) -> bool:
    column = file.column(field)
    return column is not None and file.sample(column).is_empty()


def _columns_of_locations(file: FeedFile) -> list[str]:
    """Return the headings of the columns that each hold one location's stock, if there are any.

    The user may name several, a preset may know them, or they may be `Stock [A]` and `Stock [B]`.
    """
    sources, vocabulary = file.sources.get("on_hand", ()), file.vocabulary
    if file.is_decided("on_hand"):
        return list(sources) if len(sources) > 1 else []
    if file.preset and (headings := location_columns(file.preset, file.table.header, vocabulary)):
        return headings
    if not sources or file.has("location"):
        return []

    def names_a_place(heading: str) -> bool:
        qualifier = qualifier_of(heading)
        is_unit = any(
            vocabulary.words(name).found_in(qualifier) for name in ("units", "pack_unit", "total")
        )
        return bool(qualifier) and not is_unit and bare_heading(heading, vocabulary) == bare

    bare = bare_heading(sources[0], vocabulary)
    headings = list(filter(names_a_place, [sources[0], *file.unused_columns().values()]))
    return headings if sources[0] in headings and (len(headings) > 1 or "[" in sources[0]) else []


def _read_as_locations(file: FeedFile, headings: list[str]) -> None:
    """Read each of these columns as the stock of the location that its heading names."""
    prefix = file.preset.location_prefix if file.preset else ""
    names = {}
    for heading in headings:
        column = file.find_column(heading)
        if column is None or file.is_given("location") or file.is_given("received"):
            raise InputError(
                f"{file.name}: to read a column for each location, each --map on_hand must name a "
                "column, and neither location nor received may be mapped."
            )
        has_prefix = prefix and heading.lower().startswith(prefix)
        names[column] = heading[len(prefix) :] if has_prefix else qualifier_of(heading) or heading
    file.decide("on_hand", *headings)
    if len(headings) == 1:
        file.decide("location", sql_text(*names.values()))
        return
    if len(set(names.values())) < len(names):  # as with `Shop (pcs)` and `Depot (pcs)`
        names = {column: file.table.header[column] for column in names}
    if file.has("received"):
        file.forget("received", "of all locations")
    file.sources.pop("reserved", None)
    layout.unpivot(file, names, "location", "on_hand")


def _settle_reserved(file: FeedFile) -> None:
    """Take reserved units off a count only if its heading says that it includes them."""
    if not file.has("reserved") or file.is_decided("reserved"):
        return
    if is_available_stock(file):
        file.forget("reserved", "the available stock is net of it already")
    elif not file.vocabulary.words("gross").found_in(file.source("on_hand")):
        del file.sources["reserved"]  # as an unused column, it is refused if it matters


def _refuse_other_kinds_of_table(file: FeedFile) -> None:
    """Raise for a table of sales or of movements, and for counts at the end of a period."""
    words, header = file.vocabulary.words, file.table.header
    if file.preset:
        return

    def heading_in(word_list: str) -> str | None:
        return next((heading for heading in header if heading in words(word_list)), None)

    counts = file.source("on_hand") if file.has("on_hand") else ""
    fit, _ = fields_named_by(counts, file.vocabulary).get("on_hand", (None, 0))
    has_sales = heading_in("sales_heading") or (file.has("date") and heading_in("price_heading"))
    if (
        fit == Fit.WEAK
        and not file.is_given("on_hand")
        and (has_sales or heading_in("movement_heading"))
    ):
        raise InputError(
            f"{file.name} lists {'sales' if has_sales else 'movements'}, and not what was on hand. "
            "Export the balances, such as Amazon's summary view. If these are balances, pass "
            f"{map_flag('on_hand', counts)}."
        )
    if (ending := heading_in("period_end")) and not (file.has("date") or file.is_decided("date")):
        raise InputError(
            f"{file.name}: {ending!r} is the last day of a period, and on_hand is as of the start "
            "of its date. If the counts are of that day's start, or near enough, pass "
            f"{map_flag('date', ending)}."
        )


def _no_counts_error(file: FeedFile) -> InputError:
    """Return the error for a file in which no column of counts was found."""
    for heading in filter(file.vocabulary.words("closing").found_in, file.table.header):
        return InputError(
            f"{file.name}: {heading!r} is as of the end of a period, and on_hand is as of the "
            "start of its date. Date each row with the day after its period, and pass "
            f"{map_flag('on_hand', heading)}."
        )
    return missing_field_error(file, "on_hand")
