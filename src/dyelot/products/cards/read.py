"""Read a colour card: a table of names with Lab, hex or RGB, or Adobe's swatches."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from dyelot.colour.spaces import Floats, hex_to_lab, lab_to_hex, srgb_to_lab
from dyelot.errors import InputError
from dyelot.feedback.reading import Reading
from dyelot.io.readers import limits
from dyelot.io.readers.fields import (
    Fields,
    missing_field_error,
    normalise_heading,
    refuse_extra_cells,
    select_fields,
    strip_id_quoting,
)
from dyelot.io.readers.numbers import parse_number_column
from dyelot.io.readers.read import format_suffix, open_table
from dyelot.io.readers.table import ROW, Table
from dyelot.io.remote.source_files import SourceFile
from dyelot.products.cards.ase import read_ase
from dyelot.store.schemas import SCHEMAS

LAB = ["lab_l", "lab_a", "lab_b"]
_RGB = ["red", "green", "blue"]
_FIELDS = Fields(
    {
        "name": "name colourname colorname cardcolour colour color shade swatch pantone coloro "
        "farbe farbname couleur nom code reference",
        "code": "code colourcode colorcode number reference",
        "hex": "hex hexcode hexvalue hexcolour hexcolor srgb rgb html",
        "lab_l": "labl l lstar ciel cielabl",
        "lab_a": "laba a astar ciea cielaba",
        "lab_b": "labb bstar cieb cielabb b",
        "red": "red r",
        "green": "green g",
        "blue": "blue b",
    },
    {},
)
_RANGES = {"lab_l": (0, 100), "lab_a": (-200, 200), "lab_b": (-200, 200)}
_RANGES |= dict.fromkeys(_RGB, (0, 255))
_B_AFTER = {("a", "b"): "Lab b", ("g", "b"): "blue"}
_THREE_NUMBERS = r"^(?:rgb)?\(?(\d{1,3})[ ,;/]+(\d{1,3})[ ,;/]+(\d{1,3})\)?$"
_HEX = r"^#?([0-9a-f]{6})$"
_SHORT_HEX = r"^#([0-9a-f])([0-9a-f])([0-9a-f])$"
_MOST_COLOURS, _MOST_BYTES = 20_000, 20_000_000
_DECIMALS = 3


def read_card(file: SourceFile, encoding: str) -> tuple[pl.DataFrame, Reading]:
    """Return the card's colours as rows of the `card` table, and how the file was read."""
    source = file.location
    reading = Reading(source)
    if format_suffix(file.path) == ".ase":
        names, lab = _from_swatches(Path(file.path), reading)
    else:
        with open_table(file.path, _FIELDS.score, encoding=encoding, name=source) as table:
            names, lab = _from_table(table)
    limits.enforce_limit(source, len(names), _MOST_COLOURS, "colours")
    codes = pl.Series(lab_to_hex(lab), dtype=pl.String)
    card = pl.from_numpy(lab.round(_DECIMALS) + 0.0, LAB, orient="row").with_columns(
        name=pl.coalesce(names.replace("", None), codes), hex=codes
    )
    card = card.unique(maintain_order=True).select(*SCHEMAS["card"])
    again = card.filter(pl.col("name").is_duplicated())["name"]
    if len(again):
        raise InputError(f"{source} gives {again[0]!r} two colours. Rename one of them.")
    return card, reading


def _from_swatches(path: Path, reading: Reading) -> tuple[pl.Series, Floats]:
    if not path.is_file():
        raise InputError(f"{reading.name}: there is no such file")
    limits.enforce_limit(reading.name, path.stat().st_size, _MOST_BYTES, "bytes")
    swatches = read_ase(path.read_bytes(), reading)
    if reading.left_out and not swatches:
        raise InputError(f"{reading.name} has only swatches {next(iter(reading.left_out))}")
    lab = np.array([colour for _, colour in swatches]).reshape(-1, 3)
    return pl.Series([name for name, _ in swatches], dtype=pl.String), lab


def _from_table(table: Table) -> tuple[pl.Series, Floats]:
    """A row's Lab is taken before its hex, which cannot hold every dye, and that before its RGB."""
    columns = _colour_columns(table)
    rows = select_fields(table, columns).head(_MOST_COLOURS + 1).collect()
    refuse_extra_cells(table, rows)
    lab = np.full((rows.height, 3), np.nan)
    if "red" in columns:
        lab = srgb_to_lab(_on_byte_scale(_numbers(table, rows, columns, _RGB)))
    if "hex" in columns:
        has_hex = rows["hex"].is_not_null().to_numpy()
        lab[has_hex] = hex_to_lab(_hex_codes(table, rows.drop_nulls("hex"), columns["hex"]))
    if "lab_l" in columns:
        stated = _numbers(table, rows, columns, LAB)
        lab = np.where(np.isnan(stated).any(axis=1, keepdims=True), lab, stated)
    colourless = rows.filter(np.isnan(lab).any(axis=1))
    if colourless.height:
        raise table.error_at(colourless[ROW][0], "it gives no whole colour")
    return _names(rows), lab


def _colour_columns(table: Table) -> dict[str, int]:
    columns = _FIELDS.locate(_with_each_b_named(table))
    if not columns.keys() & {"hex", "lab_l", "red"}:
        others = [i for i in range(len(table.header)) if i != columns.get("name")]
        for place in others:
            if normalise_heading(table.header[place]) in ("colour", "color"):
                columns["hex"] = place
    for triple in (LAB, _RGB):
        if not columns.keys() >= set(triple):
            columns = {field: at for field, at in columns.items() if field not in triple}
    if "name" not in columns:
        raise missing_field_error(table, "name", mappable=False)
    if not columns.keys() & {"hex", "lab_l", "red"}:
        raise missing_field_error(table, "hex, or L, a and b", mappable=False)
    return columns


def _with_each_b_named(table: Table) -> Table:
    """Tell the b of Lab from that of RGB by the column before it."""
    header = list(table.header)
    for place, pair in enumerate(pairwise(map(normalise_heading, table.header)), start=1):
        header[place] = _B_AFTER.get(pair, header[place])
    return replace(table, header=header)


def _on_byte_scale(rgb: Floats) -> Floats:
    """Some programs write RGB from 0 to 1."""
    is_of_one = not (rgb > 1).any()
    return rgb * 255 if is_of_one else rgb


def _names(rows: pl.DataFrame) -> pl.Series:
    """A name that several codes share takes its code too."""
    name = strip_id_quoting(pl.col("name"))
    if "code" in rows.columns:
        is_shared = pl.col("code").n_unique().over("name") > 1
        with_code = pl.concat_str(name, "code", separator=" ", ignore_nulls=True)
        name = pl.when(is_shared | name.is_null()).then(with_code).otherwise(name)
    return rows.select(name).to_series()


def _numbers(
    table: Table, rows: pl.DataFrame, columns: dict[str, int], fields: list[str]
) -> Floats:
    """Read three columns, with NaN for an empty cell."""
    numbers = [
        parse_number_column(pl.col(field).str.replace("−", "-"), pl.Float64()) for field in fields
    ]
    for field, number in zip(fields, numbers, strict=True):
        low, high = _RANGES[field]
        is_right = number.is_between(low, high).fill_null(False)
        wrong = rows.filter(pl.col(field).is_not_null(), ~is_right)
        if wrong.height:
            message = f"{wrong[field][0]!r} is not a number from {low} to {high}"
            raise table.error_at(wrong[ROW][0], message, columns[field])
    return rows.select(numbers).to_numpy().astype(np.float64)


def _as_hex(cell: str) -> str:
    """Spell the likes of `27, 36, 71` as a hex code, and leave any other text as it is."""
    numbers = re.match(_THREE_NUMBERS, cell)
    return "".join(f"{int(number):02x}" for number in numbers.groups()) if numbers else cell


def _hex_codes(table: Table, rows: pl.DataFrame, column: int) -> list[str]:
    text = (
        strip_id_quoting(pl.col("hex")).str.to_lowercase().str.replace(_SHORT_HEX, "$1$1$2$2$3$3")
    )
    spelt = {cell: _as_hex(cell) for cell in rows.select(text).to_series().unique()}
    codes = rows.with_columns(digits=text.replace(spelt).str.extract(_HEX))
    wrong = codes.filter(pl.col("digits").is_null())
    if wrong.height:
        message = f"{wrong['hex'][0]!r} is not a hex code such as #1b2447"
        raise table.error_at(wrong[ROW][0], message, column)
    return codes["digits"].to_list()
