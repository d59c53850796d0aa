"""Read a colour card from a table of names with Lab, hex or RGB, or an Adobe swatch (ASE) file."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from dyelot.colour.spaces import Floats, hex_to_lab, lab_to_hex, srgb_to_lab
from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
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
_VALID_RANGES = {"lab_l": (0, 100), "lab_a": (-200, 200), "lab_b": (-200, 200)}
_VALID_RANGES |= dict.fromkeys(_RGB, (0, 255))
# What a column headed "b" means, given the pair of the previous heading and its own.
_B_HEADING_BY_PAIR = {("a", "b"): "Lab b", ("g", "b"): "blue"}
_RGB_TRIPLE = r"^(?:rgb)?\(?(\d{1,3})[ ,;/]+(\d{1,3})[ ,;/]+(\d{1,3})\)?$"
_HEX = r"^#?([0-9a-f]{6})$"
_SHORT_HEX = r"^#([0-9a-f])([0-9a-f])([0-9a-f])$"
_MAX_COLOURS = 20_000
_MAX_SWATCH_FILE_BYTES = 20_000_000
_LAB_DECIMALS = 3


def read_card(file: SourceFile, encoding: str) -> tuple[pl.DataFrame, ReadSummary]:
    """Return a colour card's colours as rows of the `card` table, and how the file was read.

    A colour with no name is named by its hex code, and exact duplicates are dropped. Raises
    `InputError` if one name has two different colours.
    """
    source = file.location
    reading = ReadSummary(source)
    if format_suffix(file.path) == ".ase":
        names, lab = _read_swatch_file(Path(file.path), reading)
    else:
        with open_table(file.path, _FIELDS.score, encoding=encoding, name=source) as table:
            names, lab = _read_card_table(table)
    limits.enforce_limit(source, len(names), _MAX_COLOURS, "colours")
    hex_codes = pl.Series(lab_to_hex(lab), dtype=pl.String)
    # Adding 0.0 turns -0.0 into 0.0.
    card = pl.from_numpy(lab.round(_LAB_DECIMALS) + 0.0, LAB, orient="row").with_columns(
        name=pl.coalesce(names.replace("", None), hex_codes), hex=hex_codes
    )
    card = card.unique(maintain_order=True).select(*SCHEMAS["card"])
    repeated_names = card.filter(pl.col("name").is_duplicated())["name"]
    if len(repeated_names):
        raise InputError(
            f"{source} uses the name {repeated_names[0]!r} for two different colours. Give each "
            "colour on the card its own name."
        )
    return card, reading


def _read_swatch_file(path: Path, reading: ReadSummary) -> tuple[pl.Series, Floats]:
    """Return the names and the Lab colours, of shape (n, 3), in an Adobe swatch (ASE) file."""
    if not path.is_file():
        raise InputError(f"{reading.name}: there is no such file")
    limits.enforce_limit(reading.name, path.stat().st_size, _MAX_SWATCH_FILE_BYTES, "bytes")
    swatches = read_ase(path.read_bytes(), reading)
    if reading.left_out and not swatches:
        reason = next(iter(reading.left_out))
        raise InputError(f"{reading.name} has no usable colours: all its swatches are {reason}")
    lab = np.array([colour for _, colour in swatches]).reshape(-1, 3)
    return pl.Series([name for name, _ in swatches], dtype=pl.String), lab


def _read_card_table(table: Table) -> tuple[pl.Series, Floats]:
    """Return the names and the Lab colours, of shape (n, 3), in a colour card's table.

    If a row gives its colour in several ways, Lab is preferred, because a hex code cannot express
    the dyes that lie outside the sRGB gamut. Hex comes next, and RGB last.
    """
    columns = _locate_columns(table)
    rows = select_fields(table, columns).head(_MAX_COLOURS + 1).collect()
    refuse_extra_cells(table, rows)
    lab = np.full((rows.height, 3), np.nan)
    if "red" in columns:
        lab = srgb_to_lab(_scale_rgb_to_255(_parse_channels(table, rows, columns, _RGB)))
    if "hex" in columns:
        has_hex = rows["hex"].is_not_null().to_numpy()
        lab[has_hex] = hex_to_lab(_parse_hex_codes(table, rows.drop_nulls("hex"), columns["hex"]))
    if "lab_l" in columns:
        stated_lab = _parse_channels(table, rows, columns, LAB)
        lab = np.where(np.isnan(stated_lab).any(axis=1, keepdims=True), lab, stated_lab)
    colourless = rows.filter(np.isnan(lab).any(axis=1))
    if colourless.height:
        raise table.error_at(
            colourless[ROW][0],
            "the colour is missing or incomplete. Give a hex code, all three of L, a and b, or all "
            "three of R, G and B.",
        )
    return _colour_names(rows), lab


def _locate_columns(table: Table) -> dict[str, int]:
    """Return the column index of each field of a colour card's table.

    If there is no hex, Lab or RGB column, a column headed "colour" is read as hex, unless it holds
    the names. Lab and RGB are used only if all three of their columns are present. Raises
    `InputError` if the names or the colours have no column.
    """
    columns = _FIELDS.locate(_disambiguate_b_headings(table))
    if not columns.keys() & {"hex", "lab_l", "red"}:
        other_columns = [i for i in range(len(table.header)) if i != columns.get("name")]
        for index in other_columns:
            if normalise_heading(table.header[index]) in ("colour", "color"):
                columns["hex"] = index
    for triple in (LAB, _RGB):
        if not columns.keys() >= set(triple):
            columns = {field: index for field, index in columns.items() if field not in triple}
    if "name" not in columns:
        raise missing_field_error(table, "name", mappable=False)
    if not columns.keys() & {"hex", "lab_l", "red"}:
        raise missing_field_error(table, "hex, or L, a and b", mappable=False)
    return columns


def _disambiguate_b_headings(table: Table) -> Table:
    """Rename a table's ambiguous heading "b" to "Lab b" if it follows "a", or "blue" after "g"."""
    header = list(table.header)
    for index, pair in enumerate(pairwise(map(normalise_heading, table.header)), start=1):
        header[index] = _B_HEADING_BY_PAIR.get(pair, header[index])
    return replace(table, header=header)


def _scale_rgb_to_255(rgb: Floats) -> Floats:
    """Return RGB on a scale of 0-255. If no value is above 1, the scale is taken to be 0-1."""
    is_zero_to_one = not (rgb > 1).any()
    return rgb * 255 if is_zero_to_one else rgb


def _colour_names(rows: pl.DataFrame) -> pl.Series:
    """Return the name of each colour on the card.

    If several codes share a name, each code is appended to the name. A row with no name gets its
    code.
    """
    name = strip_id_quoting(pl.col("name"))
    if "code" in rows.columns:
        is_shared = pl.col("code").n_unique().over("name") > 1
        with_code = pl.concat_str(name, "code", separator=" ", ignore_nulls=True)
        name = pl.when(is_shared | name.is_null()).then(with_code).otherwise(name)
    return rows.select(name).to_series()


def _parse_channels(
    table: Table, rows: pl.DataFrame, columns: dict[str, int], fields: list[str]
) -> Floats:
    """Parse the three Lab or RGB columns into an array of shape (n, 3), with NaN for empty cells.

    Raises `InputError` for a cell that is not a number within its channel's range.
    """
    numbers = [
        parse_number_column(pl.col(field).str.replace("−", "-"), pl.Float64()) for field in fields
    ]
    for field, number in zip(fields, numbers, strict=True):
        low, high = _VALID_RANGES[field]
        is_valid = number.is_between(low, high).fill_null(False)
        invalid = rows.filter(pl.col(field).is_not_null(), ~is_valid)
        if invalid.height:
            message = f"{invalid[field][0]!r} is not a number from {low} to {high}"
            raise table.error_at(invalid[ROW][0], message, columns[field])
    return rows.select(numbers).to_numpy().astype(np.float64)


def _rgb_text_to_hex(cell: str) -> str:
    """Convert RGB text such as `27, 36, 71` to hex digits. Other text is returned unchanged."""
    numbers = re.match(_RGB_TRIPLE, cell)
    return "".join(f"{int(number):02x}" for number in numbers.groups()) if numbers else cell


def _parse_hex_codes(table: Table, rows: pl.DataFrame, column: int) -> list[str]:
    """Return each colour card row's colour as six lower-case hex digits, without the `#`.

    Short codes such as `#f00` and RGB text such as `rgb(27, 36, 71)` are accepted too. Raises
    `InputError` for any other text.
    """
    text = (
        strip_id_quoting(pl.col("hex")).str.to_lowercase().str.replace(_SHORT_HEX, "$1$1$2$2$3$3")
    )
    hex_by_cell = {cell: _rgb_text_to_hex(cell) for cell in rows.select(text).to_series().unique()}
    codes = rows.with_columns(digits=text.replace(hex_by_cell).str.extract(_HEX))
    invalid = codes.filter(pl.col("digits").is_null())
    if invalid.height:
        message = f"{invalid['hex'][0]!r} is not a hex code such as #1b2447"
        raise table.error_at(invalid[ROW][0], message, column)
    return codes["digits"].to_list()
