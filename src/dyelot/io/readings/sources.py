"""Choose each field's source: by the reading, then by a vendor's preset, then by the headings."""

from dyelot.errors import InputError, suggest_choice
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.headings import Fit, Match, fields_named_by, find_heading, match_headings
from dyelot.io.readings.presets import first_available
from dyelot.io.readings.sql import sql_name
from dyelot.io.readings.vocabulary import Preset

_COUNTED_FIELDS = ("quantity", "on_hand")  # a bad cell in these is reported, never passed over
_MAX_SPELLINGS_PER_CODE = 1.25  # on average, since a few products are renamed or misspelt


def choose_sources(file: FeedFile) -> None:
    """Fill in `file.sources`, and raise if the reading names a column that the file lacks."""
    use_decided_sources(file)
    if file.preset:
        _use_preset(file, file.preset, skipped={"exclude"})
    hints = _use_headings(file)
    if not file.is_decided("sku") and not file.preset:
        _use_name_as_sku(file, hints)
    if not file.is_decided("date"):
        _join_date_parts(file)
    if file.preset:
        _use_preset(file, file.preset, skipped=set())  # `exclude` may refer to any other field


def use_decided_sources(file: FeedFile) -> None:
    """Take up the sources in the reading, and check that the file has their columns."""
    header = file.table.header
    for field, sources in file.reading.map.items():
        definition = file.vocabulary.fields.get(field)
        if len(sources) > 1 and not (definition and definition.several):
            raise InputError(
                f"--map: {field} is given {len(sources)} times, but has one column. To combine "
                f"columns, use SQL, as in --map '{field}=A + B'."
            )
        _check_columns(file, f"--map {field}", sources)
        if sources:
            columns = map(file.find_column, sources)
            file.sources[field] = tuple(
                source if column is None else header[column]
                for source, column in zip(sources, columns, strict=True)
            )
    if file.reading.where:
        _check_columns(file, "--where", (file.reading.where,))
    for heading in file.reading.ignore:
        if not find_heading(header, heading):
            hint = suggest_choice(heading, filter(None, header))
            raise InputError(f"{file.name}, --ignore: there is no column {heading!r}. {hint}")


def preset_columns(file: FeedFile) -> dict[str, str]:
    """Return the heading of each of the preset's `columns` that the file has, by its name."""
    candidates = file.preset.columns if file.preset else {}
    found = {name: first_available(own, file.table.header, {}) for name, own in candidates.items()}
    return {name: heading for name, heading in found.items() if heading}


def _check_columns(file: FeedFile, option: str, sources: tuple[str, ...]) -> None:
    """Raise an error that names the file and the option if a source uses an unknown column."""
    try:
        file.columns_in(sources)
    except InputError as error:
        raise InputError(f"{file.name}, {option}: {error}") from None


def _is_free(file: FeedFile, field: str) -> bool:
    """Return whether nothing has been said of a field, nor of another that takes its place."""
    main, *_ = alternatives = file.vocabulary.alternatives_to(field)
    is_decided = file.is_decided(field) or file.is_decided(main)
    return not is_decided and not any(map(file.has, alternatives))


def _use_preset(file: FeedFile, preset: Preset, skipped: set[str]) -> None:
    """Give each free field that the preset names the first of its candidates that the file has."""
    columns = preset_columns(file)
    for field, candidates in preset.map.items():
        if field not in skipped and _is_free(file, field):
            named = {name: file.source(name) for name in file.sources} | columns
            if source := first_available(candidates, file.table.header, named):
                file.decide(field, source)


def _use_headings(file: FeedFile) -> dict[str, str]:
    """Give each free field the column whose heading names it best.

    Returns the headings that were found for the fields which are only hints.
    """
    taken = {file.find_column(source) for own in file.sources.values() for source in own}
    header = file.table.header
    taken.update(column for name in file.reading.ignore for column in find_heading(header, name))
    closed = file.preset.map if file.preset else {}
    matches = [
        match
        for match in match_headings(header, file.vocabulary)
        if match.column not in taken and match.field not in closed and _is_free(file, match.field)
    ]
    fields = list(file.vocabulary.fields)
    contested = {field for field in fields if sum(match.field == field for match in matches) > 1}

    def preference(match: Match) -> tuple[bool, int, Fit, int]:
        is_unlikely = match.field in contested and _has_unlikely_values(file, match)
        return is_unlikely, fields.index(match.field), match.fit, match.rank

    hints = {}
    for match in sorted(matches, key=preference):
        definition = file.vocabulary.fields[match.field]
        if match.column in taken or match.field in hints:
            continue
        if not _is_free(file, match.field):
            if definition.several and definition.type == "flag":  # as `Test` and `Cancelled at`
                file.sources[match.field] += (header[match.column],)
                taken.add(match.column)
            continue
        if definition.hint:
            hints[match.field] = header[match.column]
        elif _could_hold(file, match):
            file.find_column(header[match.column])  # raises if two columns have this heading
            file.sources[match.field] = (header[match.column],)
            taken.add(match.column)
    return hints


def _has_unlikely_values(file: FeedFile, match: Match) -> bool:
    """Return whether a column's first values speak against it, if another fits the field too."""
    sample = file.sample(match.column)
    cell_type = file.vocabulary.fields[match.field].type
    if cell_type == "date":
        return not sample.holds_dates
    if match.field == "on_hand":  # `In stock` may only say yes or no
        return sample.numbers is None or sample.holds_yes_or_no(file.vocabulary)
    if match.field == "quantity":
        return sample.numbers is None
    return cell_type == "id" and sample.is_empty()


def _could_hold(file: FeedFile, match: Match) -> bool:
    """Return whether a column may be a field's. `Discount` is no amount if it holds codes."""
    is_number = file.vocabulary.fields[match.field].type in ("count", "amount")
    if not is_number or (match.field in _COUNTED_FIELDS and match.fit < Fit.COMPOSED):
        return True
    sample = file.sample(match.column)
    return sample.is_empty() or sample.numbers is not None


def _use_name_as_sku(file: FeedFile, hints: dict[str, str]) -> None:
    """If the file has no codes, let a row's id or the product's name and variant serve as SKU."""
    code = file.column("sku") if file.has("sku") else None
    if code is not None and not file.sample(code).is_empty():
        if not _is_vague_code(file, code, hints):
            return
        hints, code = {"name": file.sources.pop("sku")[0]} | hints, None
    name_parts = [hints[field] for field in ("name", "variant", "size") if field in hints]
    if "row_id" in hints and code is None and not _names_repeat(file, name_parts, hints):
        file.sources["sku"] = (hints["row_id"],)
    elif "name" in hints and (code is not None or len(name_parts) > 1):
        name = ", ".join(map(sql_name, name_parts))
        if len(name_parts) > 1:
            name = f"NULLIF(CONCAT_WS(' - ', {name}), '')"
        sku = name if code is None else f"COALESCE({file.source_as_sql('sku')}, {name})"
        file.sources["sku"] = (sku,)
    elif "name" in hints:
        file.sources["sku"] = (hints["name"],)


def _is_vague_code(file: FeedFile, code: int, hints: dict[str, str]) -> bool:
    """Return whether a column such as `Item` has one value for several names, colours or sizes.

    Then it holds a position in an order, or the name that a product's variants share.
    """
    header = file.table.header
    if fields_named_by(header[code], file.vocabulary)["sku"][0] != Fit.WEAK:
        return False
    others = [header.index(hints[f]) for f in ("name", "variant", "size") if f in hints]
    rows = file.cells.first_rows.select(
        file.table.text(at).alias(str(at)) for at in [code, *others]
    )
    rows = rows.drop_nulls(str(code))
    return rows.n_unique() > _MAX_SPELLINGS_PER_CODE * rows.n_unique(str(code))


def _names_repeat(file: FeedFile, name_parts: list[str], hints: dict[str, str]) -> bool:
    """Return whether names repeat while ids do not, which shows that an id is a row's own."""
    if (
        len(name_parts) != 1
        or "name" not in hints
        or not file.sources.keys() & {"date", "location"}
    ):
        return False
    ids, names = (file.sample(file.table.header.index(hints[f])) for f in ("row_id", "name"))
    return len(names.distinct) < len(ids.distinct) == len(ids.texts)


def _join_date_parts(file: FeedFile) -> None:
    """If no column holds whole dates, join the columns of the year, the month and any day."""
    column = file.column("date") if file.has("date") else None
    parts = []
    for unit in ("year", "month", "day"):
        headings = [
            heading for heading in file.table.header if heading in file.vocabulary.words(unit)
        ]
        if len(headings) != 1:
            break
        parts += headings
    if len(parts) == 3 and not file.sample(file.table.header.index(parts[2])).holds_whole_numbers():
        parts.pop()  # the day of the week
    if len(parts) >= 2 and (column is None or not file.sample(column).holds_dates):
        file.sources["date"] = (" || '-' || ".join(map(sql_name, parts)),)
