"""Read JSON documents and JSON Lines as tables. Numbers stay text, because they may be ids."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers import limits
from dyelot.io.readers.fields import MAX_EXACT_FLOAT_INTEGER, normalise_heading
from dyelot.io.readers.flat_json_lines import read_flat_json_lines
from dyelot.io.readers.records import Record, table_from_records
from dyelot.io.readers.table import HeaderScore, Table

_Object = dict[str, Any]
_ObjectSource = Callable[[], Iterator[tuple[int, _Object]]]
"""A function that iterates afresh over a file's objects, each with its line or record number."""

# The names of nested arrays whose entries become rows, and the kind of object that has each array.
_PARENT_KIND_BY_ARRAY = {
    **dict.fromkeys(("lineitems", "orderitems", "orderlines", "lines", "items"), "order"),
    **dict.fromkeys(("variants", "variations", "skus"), "product"),
}
# Separates an array's name from its entries' field in a key, until the columns get their headings.
_ARRAY_SEPARATOR = "\0"
_NON_TEXT_TYPES = {dict, list, bool}


class _DecimalText(str):
    """The text of a JSON number with a point or an exponent, marked as having been a number."""

    __slots__ = ()


def _parse_float_as_text(text: str) -> str:
    """Keep a JSON float as text, but write out an exact integer that has an exponent in full."""
    if "e" in text or "E" in text:  # Java writes a barcode as 8.712345678901E12
        number = float(text)
        if number.is_integer() and abs(number) < MAX_EXACT_FLOAT_INTEGER:
            return str(int(number))
    return _DecimalText(text)


_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=_parse_float_as_text, parse_constant=lambda _: None
)


def read_json_lines(path: Path, file_name: str, score_header: HeaderScore, scratch: Path) -> Table:
    """Read a JSON Lines file, which has one object on each line, as a `Table`."""
    objects = partial(_iter_line_objects, path, file_name)
    _, first = next(objects(), (0, {}))
    flat = read_flat_json_lines(path, file_name, list(first))
    return flat or _build_table(file_name, objects, "line")


def read_json(path: Path, file_name: str, score_header: HeaderScore, scratch: Path) -> Table:
    """Read a JSON array of objects, an object that holds such an array, or JSON Lines."""
    if _is_json_lines(path):
        return read_json_lines(path, file_name, score_header, scratch)
    objects = _find_records(file_name, _load_document(path, file_name), score_header)
    return _build_table(file_name, lambda: enumerate(objects, start=1), "record")


def _iter_line_objects(path: Path, file_name: str) -> Iterator[tuple[int, _Object]]:
    """Yield the line number and the parsed object of each non-blank line of a JSON Lines file."""
    with path.open(encoding="utf-8-sig") as file:
        lines = iter(partial(file.readline, limits.MAX_LINE_BYTES + 1), "")
        for number, line in enumerate(lines, start=1):
            if len(line) > limits.MAX_LINE_BYTES:
                limits.enforce_limit(
                    file_name, len(line), limits.MAX_LINE_BYTES, "bytes in one line"
                )
            if line.isspace():
                continue
            json_object = _try_parse_object(line)
            if json_object is None:
                raise InputError(
                    f"{file_name}, line {number}: the line is not a JSON object. "
                    "A JSON Lines file must have one complete object on each line."
                )
            yield number, json_object


def _try_parse_object(line: str) -> _Object | None:
    """Parse a line as a JSON object, or return None if it is anything else."""
    try:
        value = _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _is_json_lines(path: Path) -> bool:
    """Return whether a file is JSON Lines: a whole object on its first line, then more lines.

    An empty file counts as JSON Lines too.
    """
    with path.open(encoding="utf-8-sig") as file:
        first, _, rest = file.read(limits.MAX_LINE_BYTES).strip().partition("\n")
    return not first or (bool(rest) and _try_parse_object(first) is not None)


def _load_document(path: Path, file_name: str) -> Any:
    """Parse a whole JSON file. Raise `InputError` if it is invalid or exceeds a size limit."""
    limits.enforce_limit(file_name, path.stat().st_size, limits.MAX_DOCUMENT_BYTES, "bytes")
    text = path.read_text(encoding="utf-8-sig")
    limits.enforce_limit(
        file_name, sum(map(text.count, ",[{")), limits.MAX_DOCUMENT_VALUES, "values"
    )
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file_name}, line {error.lineno}: not valid JSON ({error.msg}). "
            "Correct that line, or export the file again."
        ) from None
    except RecursionError:
        raise InputError(
            f"{file_name} cannot be read: its JSON is nested too deeply. "
            "Export the data with fewer levels of nesting, or as CSV."
        ) from None


def _find_records(file_name: str, document: Any, score_header: HeaderScore) -> list[_Object]:
    """Return the objects in a JSON document that become the table's rows (its records).

    `score_header` scores field names by how much they look like the expected columns. The records
    are the first of these that applies:

    - The document's objects, if it is an array.
    - The document itself, if it has no array of objects, if its own fields score higher than those
      of every array, or if it is a single order or product.
    - The objects of the nested array that scores highest. Fields outside that array are ignored,
      and a tie raises `InputError`.
    """
    if _is_object_array(document):
        return list(document)
    if not isinstance(document, dict):
        raise InputError(
            f"{file_name} cannot be read as a table: its JSON is not an array of objects, nor an "
            "object that contains such an array"
        )
    fields = _flatten(document)
    arrays = {key: value for key, value in fields.items() if _is_object_array(value)}
    top_level_score = score_header([key for key in fields if key not in arrays])
    array_scores = {
        key: score_header(_record_headings(file_name, objects[0]))
        for key, objects in arrays.items()
    }
    if (
        not arrays
        or top_level_score > max(array_scores.values())
        or (top_level_score and _is_single_record(fields))
    ):
        return [document]
    best_keys = [key for key in arrays if array_scores[key] == max(array_scores.values())]
    if len(best_keys) > 1:
        raise InputError(
            f"{file_name} has rows under both {best_keys[0]!r} and {best_keys[1]!r}, "
            "and only one JSON array can be read. Save the two arrays as separate files."
        )
    return list(arrays[best_keys[0]])


def _is_single_record(fields: _Object) -> bool:
    """Return whether an object is a single order or product, with an array of lines or variants.

    A top-level `items` does not count, because it usually holds a page of API results.
    """
    return any(normalise_heading(key) in _PARENT_KIND_BY_ARRAY and key != "items" for key in fields)


def _record_headings(file_name: str, json_object: _Object) -> list[str]:
    """Return the column headings that the first row of a JSON object would have."""
    return _headings_from_keys(
        [key for row in _expand_to_rows(file_name, json_object)[:1] for key in row]
    )


def _build_table(file_name: str, objects: _ObjectSource, position_word: str) -> Table:
    """Build a `Table` from JSON objects, each of which gives one row or several.

    `objects` is a function that yields each object with its position in the file. `position_word`,
    "line" or "record", is what messages call that position.
    """
    object_numbers = array("q")  # for each row, the line or record number of its object

    def records() -> Iterator[Record]:
        """Yield the rows. Raise if too much of their parent objects' text is copied into them."""
        repeated_bytes = 0
        for number, json_object in objects():
            rows = _expand_to_rows(file_name, json_object)
            if len(rows) > 1:
                repeated_bytes += len(rows) * sum(len(cell or "") for cell in rows[0].values())
                limits.enforce_limit(
                    file_name, repeated_bytes, limits.MAX_REPEATED_TEXT_BYTES, "bytes of text"
                )
            for row in rows:
                object_numbers.append(number)
                yield row

    @cache
    def decimal_rows_by_key() -> dict[str, list[int]]:
        """Return, for each JSON key, the rows in which its value was a decimal number, not text."""
        rows_by_key = defaultdict(list)
        rows = (row for _, record in objects() for row in _expand_to_rows(file_name, record))
        for row_index, row in enumerate(rows):
            for key, cell in row.items():
                if isinstance(cell, _DecimalText):
                    rows_by_key[key].append(row_index)
        return rows_by_key

    try:
        table = table_from_records(
            file_name, records(), lambda row: f"{position_word} {object_numbers[row]}", "is empty"
        )
    except RecursionError:
        raise InputError(
            f"{file_name} cannot be read: its JSON is nested too deeply. "
            "Export the data with fewer levels of nesting, or as CSV."
        ) from None
    return replace(
        table,
        header=_headings_from_keys(table.header),
        number_rows=lambda column: pl.Series(
            decimal_rows_by_key()[table.header[column]], dtype=pl.UInt32
        ),
    )


def _expand_to_rows(file_name: str, json_object: _Object) -> list[Record]:
    """Convert a JSON object to one row, or to a row for each of its variants or order lines.

    Each such row also repeats the fields of the parent object.
    """
    if _NON_TEXT_TYPES.isdisjoint(map(type, json_object.values())):
        return [json_object]
    fields = _flatten(json_object)
    array_key = _find_row_array(file_name, fields)
    if array_key is None:
        return [_to_text_cells(fields)]
    entries = fields.pop(array_key)
    parent = _to_text_cells(fields)
    limits.enforce_limit(
        file_name, len(entries) * len(parent), limits.MAX_DOCUMENT_VALUES, "values"
    )
    return [
        parent | _to_text_cells(_flatten(entry, array_key + _ARRAY_SEPARATOR)) for entry in entries
    ]


def _find_row_array(file_name: str, fields: _Object) -> str | None:
    """Return the key of the array that holds an object's variants or order lines, or None.

    The array is recognised by its name, or else by its entries having a SKU when the object has
    none. Raises `InputError` if there are two such arrays.
    """
    has_sku = "sku" in map(normalise_heading, fields)
    arrays = [key for key, value in fields.items() if _is_object_array(value)]
    candidates = [key for key in arrays if normalise_heading(key) in _PARENT_KIND_BY_ARRAY]
    if not candidates and not has_sku:
        candidates = [key for key in arrays if "sku" in map(normalise_heading, fields[key][0])]
    if not candidates and not has_sku:  # an order with an empty array of lines gives no row
        candidates = [
            key
            for key in fields
            if fields[key] == [] and _PARENT_KIND_BY_ARRAY.get(normalise_heading(key)) == "order"
        ]
    if len(candidates) > 1:
        raise InputError(
            f"{file_name} has a record with rows under both {candidates[0]!r} and "
            f"{candidates[1]!r}, and only one nested array can be read as rows. Remove one of them."
        )
    return candidates[0] if candidates else None


def _headings_from_keys(keys: list[str]) -> list[str]:
    """Convert the keys of flattened rows to column headings.

    A field of a nested entry keeps its bare name. If the parent has the same field, the parent's
    gets a prefix, as in `order.total` or `product.title`. An `id` always gets a prefix, as in
    `order.id` and `line_items.id`.
    """
    nested_keys = (key.split(_ARRAY_SEPARATOR, 1) for key in keys if _ARRAY_SEPARATOR in key)
    array_by_field = {field: array_name for array_name, field in nested_keys}
    if not array_by_field:
        return keys
    parent_kind = _PARENT_KIND_BY_ARRAY.get(
        normalise_heading(next(iter(array_by_field.values()))), "order"
    )
    header = []
    for key in keys:
        array_key, _, field = key.rpartition(_ARRAY_SEPARATOR)
        if array_key:
            header.append(f"{array_key}.id" if field == "id" else field)
        else:
            header.append(f"{parent_kind}.{key}" if key == "id" or key in array_by_field else key)
    return header


def _is_object_array(value: Any) -> bool:
    """Return whether a value is a non-empty list that holds only JSON objects."""
    return isinstance(value, list) and bool(value) and all(isinstance(x, dict) for x in value)


def _flatten(json_object: _Object, prefix: str = "") -> _Object:
    """Flatten nested objects into one dict with dotted keys, such as `customer.country`."""
    fields: _Object = {}
    for key, value in json_object.items():
        if isinstance(value, dict):
            fields |= _flatten(value, f"{prefix}{key}.")
        else:
            fields[prefix + key] = value
    return fields


def _to_text_cells(fields: _Object) -> Record:
    """Convert flattened fields to text cells, joining the entries of an array with `|`.

    An array of objects gives one cell for each of their fields, such as `tax_lines.rate`.
    """
    cells: Record = {}
    for key, value in fields.items():
        if _is_object_array(value):
            values_by_field = defaultdict(list)
            for entry in value:
                for field, cell in _to_text_cells(_flatten(entry, f"{key}.")).items():
                    values_by_field[field].append(cell)
            cells |= {field: _to_text(entries) for field, entries in values_by_field.items()}
        else:
            cells[key] = _to_text(value)
    return cells


def _to_text(value: Any) -> str | None:
    """Convert a JSON value to text, joining a list's entries with `|`. None stays None."""
    if isinstance(value, list):
        return "|".join(str(entry) for entry in value if entry is not None)
    return value if value is None or isinstance(value, str) else str(value)
