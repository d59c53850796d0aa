"""JSON documents and JSON Lines. Numbers keep their spelling, since they may be ids."""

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
from dyelot.io.readers.fields import LARGEST_EXACT, plain
from dyelot.io.readers.records import Record, from_records
from dyelot.io.readers.table import HeaderScore, Table

_Object = dict[str, Any]
_Objects = Callable[[], Iterator[tuple[int, _Object]]]
"""Yields a file's objects from the start, each with its number."""

# The names of nested arrays whose entries are rows, and what holds such an array.
_HOLDERS = {
    **dict.fromkeys(("lineitems", "orderitems", "orderlines", "lines", "items"), "order"),
    **dict.fromkeys(("variants", "variations", "skus"), "product"),
}
_ENTRY = "\0"  # parts an array's name from its entries' field, until all the fields are known
_NOT_TEXT = {dict, list, bool}


class _Fraction(str):
    """The spelling of a JSON number that has a point or an exponent."""

    __slots__ = ()


def _fraction(spelling: str) -> str:
    if "e" in spelling or "E" in spelling:  # Java writes a barcode as 8.712345678901E12
        number = float(spelling)
        if number.is_integer() and abs(number) < LARGEST_EXACT:
            return str(int(number))
    return _Fraction(spelling)


_DECODER = json.JSONDecoder(parse_int=str, parse_float=_fraction, parse_constant=lambda _: None)


def read_json_lines(path: Path, name: str, score: HeaderScore, scratch: Path) -> Table:
    """Read an object a line."""
    return _table(name, partial(_lines, path, name), "line")


def read_json(path: Path, name: str, score: HeaderScore, scratch: Path) -> Table:
    """Read an array of objects, an object that holds one, or an object a line."""
    if _is_in_lines(path):
        return read_json_lines(path, name, score, scratch)
    objects = _main_array(name, _document(path, name), score)
    return _table(name, lambda: enumerate(objects, start=1), "record")


def _lines(path: Path, name: str) -> Iterator[tuple[int, _Object]]:
    with path.open(encoding="utf-8-sig") as file:
        lines = iter(partial(file.readline, limits.LONGEST_LINE + 1), "")
        for number, line in enumerate(lines, start=1):
            if len(line) > limits.LONGEST_LINE:
                limits.refuse_over(name, len(line), limits.LONGEST_LINE, "bytes in one line")
            if line.isspace():
                continue
            found = _object_in(line)
            if found is None:
                raise InputError(f"{name}, line {number}: not a JSON object")
            yield number, found


def _object_in(line: str) -> _Object | None:
    try:
        found = _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _is_in_lines(path: Path) -> bool:
    """Whether a file is empty, or has a whole object on its first line and goes on."""
    with path.open(encoding="utf-8-sig") as file:
        first, _, rest = file.read(limits.LONGEST_LINE).strip().partition("\n")
    return not first or (bool(rest) and _object_in(first) is not None)


def _document(path: Path, name: str) -> Any:
    limits.refuse_over(name, path.stat().st_size, limits.MOST_DOCUMENT, "bytes")
    text = path.read_text(encoding="utf-8-sig")
    limits.refuse_over(name, sum(map(text.count, ",[{")), limits.MOST_DOCUMENT_VALUES, "values")
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply") from None


def _main_array(name: str, document: Any, score: HeaderScore) -> list[_Object]:
    """Find the objects that are the rows. What stands beside their array is not read."""
    if _is_objects(document):
        return list(document)
    if not isinstance(document, dict):
        raise InputError(f"{name} is not an array of objects, nor an object that holds one")
    fields = _flat(document)
    arrays = {key: value for key, value in fields.items() if _is_objects(value)}
    own = score([key for key in fields if key not in arrays])
    merits = {key: score(_headings(name, objects[0])) for key, objects in arrays.items()}
    if not arrays or own > max(merits.values()) or (own and _is_one_record(fields)):
        return [document]
    best = [key for key in arrays if merits[key] == max(merits.values())]
    if len(best) > 1:
        raise InputError(
            f"{name} has rows under both {best[0]!r} and {best[1]!r}. Save them as separate files."
        )
    return list(arrays[best[0]])


def _is_one_record(fields: _Object) -> bool:
    """Whether an object is an order or a product. A bare `items` is rather a page of results."""
    return any(plain(key) in _HOLDERS and key != "items" for key in fields)


def _headings(name: str, found: _Object) -> list[str]:
    return _header([key for row in _rows(name, found)[:1] for key in row])


def _table(name: str, objects: _Objects, unit: str) -> Table:
    numbers = array("q")  # of each row's object

    def records() -> Iterator[Record]:
        repeated = 0
        for number, found in objects():
            rows = _rows(name, found)
            if len(rows) > 1:
                repeated += len(rows) * sum(len(cell or "") for cell in rows[0].values())
                limits.refuse_over(name, repeated, limits.MOST_REPEATED, "bytes of text")
            for row in rows:
                numbers.append(number)
                yield row

    @cache
    def fractions() -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, row in enumerate(row for _, found in objects() for row in _rows(name, found)):
            for key, cell in row.items():
                if isinstance(cell, _Fraction):
                    places[key].append(place)
        return places

    try:
        table = from_records(name, records(), lambda row: f"{unit} {numbers[row]}", "is empty")
    except RecursionError:
        raise InputError(f"{name} is nested too deeply") from None
    return replace(
        table,
        header=_header(table.header),
        number_rows=lambda column: pl.Series(fractions()[table.header[column]], dtype=pl.UInt32),
    )


def _rows(name: str, found: _Object) -> list[Record]:
    """Return an object as one row, or as a row for each of its variants or lines."""
    if _NOT_TEXT.isdisjoint(map(type, found.values())):
        return [found]
    fields = _flat(found)
    key = _array_of_rows(name, fields)
    if key is None:
        return [_cells(fields)]
    entries = fields.pop(key)
    parent = _cells(fields)
    limits.refuse_over(name, len(entries) * len(parent), limits.MOST_DOCUMENT_VALUES, "values")
    return [parent | _cells(_flat(entry, key + _ENTRY)) for entry in entries]


def _array_of_rows(name: str, fields: _Object) -> str | None:
    """Return the field that holds an object's variants or lines, by its name or by their SKUs."""
    has_sku = "sku" in map(plain, fields)
    arrays = [key for key, value in fields.items() if _is_objects(value)]
    found = [key for key in arrays if plain(key) in _HOLDERS]
    if not found and not has_sku:
        found = [key for key in arrays if "sku" in map(plain, fields[key][0])]
    if not found and not has_sku:  # an order without lines gives no row
        found = [key for key in fields if fields[key] == [] and _HOLDERS.get(plain(key)) == "order"]
    if len(found) > 1:
        raise InputError(f"{name} has rows under both {found[0]!r} and {found[1]!r}. Remove one.")
    return found[0] if found else None


def _header(keys: list[str]) -> list[str]:
    """Name the columns. An entry's fields go by their bare names, and displace their parent's.

    That becomes `order.total` or `product.title`. Ids always say whose they are.
    """
    entries = dict(key.split(_ENTRY, 1)[::-1] for key in keys if _ENTRY in key)  # field: array
    if not entries:
        return keys
    holder = _HOLDERS.get(plain(next(iter(entries.values()))), "order")
    header = []
    for key in keys:
        nested, _, field = key.rpartition(_ENTRY)
        if nested:
            header.append(f"{nested}.id" if field == "id" else field)
        else:
            header.append(f"{holder}.{key}" if key == "id" or key in entries else key)
    return header


def _is_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, dict) for x in value)


def _flat(found: _Object, prefix: str = "") -> _Object:
    """Give the fields of nested objects dotted names."""
    fields: _Object = {}
    for key, value in found.items():
        if isinstance(value, dict):
            fields |= _flat(value, f"{prefix}{key}.")
        else:
            fields[prefix + key] = value
    return fields


def _cells(fields: _Object) -> Record:
    """Make text of flat fields. An array's entries are joined by `|`, field by field."""
    cells: Record = {}
    for key, value in fields.items():
        if _is_objects(value):
            joined = defaultdict(list)
            for entry in value:
                for field, cell in _cells(_flat(entry, f"{key}.")).items():
                    joined[field].append(cell)
            cells |= {field: _text(entries) for field, entries in joined.items()}
        else:
            cells[key] = _text(value)
    return cells


def _text(value: Any) -> str | None:
    if isinstance(value, list):
        return "|".join(str(entry) for entry in value if entry is not None)
    return value if value is None or isinstance(value, str) else str(value)
