"""Tables with a row a curve, whose `standard` column is empty on a standard's own row."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.dates import coarse, parse_dates
from dyelot.io.readers.fields import Fields, identifier, missing_field
from dyelot.io.readers.read import open_table
from dyelot.io.readers.table import ROW, Table
from dyelot.spectral.lab.conditions import BLANKS, CONDITIONS, in_own_column, in_texts
from dyelot.spectral.lab.samples import Samples
from dyelot.spectral.spectra.grids import band_families, band_headings
from dyelot.spectral.spectra.quantities import stated_in
from dyelot.spectral.spectra.readers.block import Source
from dyelot.spectral.spectra.readers.layouts import title_lines
from dyelot.spectral.spectra.readers.truncation import TRUNCATED_MESSAGE, is_last_number_truncated
from dyelot.spectral.spectra.readers.wide import read_wide

FIELDS = {
    "standard": "standard standardname standardid std stdname target",
    "name": "batch batchname batchid batname lot dyelot lotid sampleid sample samplename "
    "id name sku",
    "date": "measured datetime timestamp date measuredon",
    "time": "time",
    "conditions": "conditions condition viewing mode",
    "specular": "specular specularcomponent specularmode spec scisce",
    "uv": "uv uvfilter uvmode uvsetting uvcut uvcondition",
    "aperture": "aperture aperturesize measurementarea areaofview",
    "geometry": "geometry",
}
_CLOCK = (
    r"(?i)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.?m)?"
)
_RANGE = re.compile(r"(?i)\d{3}\s*(nm)?\s*(-|–|to)\s*\d{3}\s*nm")  # of wavelengths: no UV filter
_LAYOUT = "Each row needs a name, and a column `standard` that is empty on a standard's own row."


class NoBatchesError(InputError):
    """A table of something else."""


def read_table(source: Source) -> Iterator[Samples]:
    """The curves are read as `dyelot spectra` reads them."""
    fields = Fields(FIELDS, source.settings.map)
    offered: list[list[str]] = []

    def score(cells: Sequence[str]) -> float:
        offered.append(list(cells))
        named = fields.score(cells)
        return named + len(FIELDS) if named and band_headings(cells) else named

    encoding = source.settings.encoding
    with open_table(
        str(source.path), score, encoding=encoding, name=source.name, one_sheet=True
    ) as table:
        columns = _columns(table, fields)
        _refuse_cut_end(table)
        details = _details(source, table, columns)
        titles = offered[: offered.index(table.header)] if table.header in offered else []
        stated, title = stated_in(title_lines(titles)), " ".join(title_lines(titles))
        # A standard may be named under `standard` alone, and then no column has every id.
        ids = {} if details["name"].has_nulls() else {"sample_id": columns["name"]}
        source.settings = source.settings.override(map={"sample_id": ""})
        for block in read_wide(source, table, ids, stated):
            assert block.rows is not None
            own = block.rows.to_frame(ROW).join(details, on=ROW, how="left", maintain_order="left")
            for row in own.filter(pl.col("standard").is_null())[ROW].head(1):
                raise table.fault(row, "it has no name", columns["name"])
            own = own.with_columns(_conditions(own, block.condition, title))
            yield Samples(own, block.wavelengths, block.values, block.full_scale, table.fault)
        source.reading.dialect = "a table of standards and batches"
        source.reading.columns = {field: table.header[at] for field, at in columns.items()}
        source.reading.unused += filter(None, (table.header[at] for at in _others(table, columns)))


def _others(table: Table, columns: dict[str, int]) -> list[int]:
    """Return the columns that are neither bands nor fields."""
    bands = {place for family in band_families(table.header).values() for place in family}
    return sorted(set(range(len(table.header))) - bands - set(columns.values()))


def _columns(table: Table, fields: Fields) -> dict[str, int]:
    columns = fields.locate(table)
    if not band_headings(table.header):
        raise NoBatchesError(f"{table.name} has no wavelengths for headings, such as 400, 410, 420")
    if "standard" not in columns:
        raise NoBatchesError(f"{missing_field(table, 'standard')} {_LAYOUT}")
    if "name" not in columns:
        others = _others(table, columns)
        if len(others) != 1:
            raise InputError(f"{missing_field(table, 'name')} {_LAYOUT}")
        columns["name"] = others.pop()
    if "time" in columns and "date" not in columns:
        columns["date"] = columns.pop("time")
    return columns


def _refuse_cut_end(table: Table) -> None:
    if table.ends_abruptly:
        cells = map(table.text, band_headings(table.header))
        row, *last = table.rows.select(ROW, *cells).tail(1).collect().row(0)
        if is_last_number_truncated([(cell or "").replace(",", ".") for cell in last]):
            raise table.fault(row, TRUNCATED_MESSAGE)


def _details(source: Source, table: Table, columns: dict[str, int]) -> pl.DataFrame:
    cells = {field: table.text(place) for field, place in columns.items()}
    rows = table.rows.select(ROW, **cells).collect()
    rows = rows.filter(pl.col("name").ne_missing(table.header[columns["name"]]))
    rows = rows.filter(pl.any_horizontal(pl.col("name", "standard").is_not_null()))
    is_blank = pl.col("standard").str.to_lowercase().is_in(BLANKS)
    name, standard = (
        identifier(pl.col("name")),
        pl.when(~is_blank).then(identifier(pl.col("standard"))),
    )
    if rows.select((name == standard).any()).item():
        source.notes.append(f"{source.name} has a batch with its standard's name. {_LAYOUT}")
    return rows.with_columns(
        place=ROW,
        standard=pl.coalesce(standard, name),
        batch=pl.when(standard.is_not_null()).then(name),
        measured=_moments(source, table, rows, columns["date"]) if "date" in columns else None,
    )


def _moments(source: Source, table: Table, rows: pl.DataFrame, column: int) -> pl.Series:
    """Return each row's date and time, as they are written."""
    rows = rows.with_columns(text=coarse(pl.col("date"), zoned=False))
    spellings = rows.group_by("text").agg(pl.col(ROW).min())
    days = parse_dates(table, spellings, column, order=source.settings.date_order)
    rows = rows.join(days.rename({"date": "day"}), on="text", how="left", maintain_order="left")
    written = pl.col("date")
    if "time" in rows.columns:
        written = pl.col("time").str.replace(r"^(\d{1,2})[.h](\d\d)$", "$1:$2")
    rows = rows.with_columns(written=written, clock=written.str.extract_groups(_CLOCK)).unnest(
        "clock"
    )
    hour, minute, second = (pl.col(part).cast(pl.Int64) for part in ("hour", "minute", "second"))
    is_lost = pl.col("written").is_not_null() & hour.is_null() & ("time" in rows.columns)
    for row, text in (
        rows.filter(is_lost | (hour > 23) | (minute > 59)).select(ROW, "written").head(1).rows()
    ):
        raise table.fault(row, f"{text[:40]!r} is no time of day")
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    hour, minute, second = (part.fill_null(0) for part in (hour, minute, second))
    since_midnight = pl.duration(hours=hour, minutes=minute, seconds=second)
    return rows.select(pl.col("day").cast(pl.Datetime("us")) + since_midnight).to_series()


def _conditions(rows: pl.DataFrame, tag: str | pl.Series | None, title: str) -> list[pl.Expr]:
    """A condition's own column prevails over one of all, then the bands' headings, then a title."""
    tags = rows.with_columns(tag=pl.lit(tag).cast(pl.String))["tag"]
    texts = [rows["conditions"], tags] if "conditions" in rows.columns else [tags]
    texts.append(pl.repeat(_RANGE.sub("", title), rows.height, dtype=pl.String, eager=True))
    found = []
    for name in CONDITIONS:
        own = [in_own_column(name, rows[name])] if name in rows.columns else []
        found.append(pl.coalesce(*own, *(in_texts(name, each) for each in texts)).alias(name))
    return found
