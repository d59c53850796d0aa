"""Tables of spectra: wide (a row each), transposed (a column each) or long (a row a value)."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from dyelot.errors import InputError
from dyelot.spectra.grids import band_headings, check_bands, is_grid
from dyelot.spectra.readers.block import (
    BLOCK_VALUES,
    Block,
    Record,
    Source,
    blocks_of,
    not_reflectance,
)
from dyelot.tables.fields import Fields, identifier, plain
from dyelot.tables.numbers import number_batches
from dyelot.tables.read import open_table
from dyelot.tables.table import ROW, Table

_USUAL = {
    "sample_id": "sampleid sample id samplename name sku itemid spectrum specimen label",
    "wavelength": (
        "wavelength wavelengthnm wavelengths nm lambda lambdanm wl wlnm wave wavelengthum "
        "wavelengthμm λ λnm um μm wellenlänge band"
    ),
    "value": "reflectance value r refl reflectancefactor reflectancepercent factor percent values",
}
_OTHER_QUANTITY = re.compile("radian|intensity|counts|absorbance|power|emission|energy|^spd$")


def read_table(source: Source) -> Iterator[Block]:
    """Tell the three layouts apart by their headers."""
    fields = Fields(_USUAL, source.settings.map)

    def score(cells: Sequence[str]) -> float:
        if any(plain(cell) in fields.names("wavelength") for cell in cells[:50]):
            return 2 * (len(cells) > 1)
        bands = band_headings(cells)
        return (1 + is_grid(list(bands.values()))) * (
            min(bands.values(), default=0) > 100 or _even(bands)
        )

    with open_table(
        str(source.path), score, encoding=source.settings.encoding, name=source.name
    ) as table:
        columns, bands = fields.locate(table), band_headings(table.header)
        if "wavelength" in columns and columns["wavelength"] == 0 and _names_rows(table, bands):
            del columns["wavelength"]  # "nm" in the corner of a wide table
        if "wavelength" not in columns and score(table.header):
            named = columns["sample_id"] if "sample_id" in source.settings.map else None
            yield from _wide(source, table, bands, named)
            return
        for heading in table.header[:3]:
            if _OTHER_QUANTITY.search(plain(heading)) and "value" not in columns:
                raise not_reflectance(source.name, f"a lamp's or a sensor's {heading!r}")
        if {"sample_id", "wavelength", "value"} <= columns.keys():
            yield from _long(table, columns)
        else:
            yield from _transposed(source, table, columns.get("wavelength"))


def _even(bands: dict[int, float]) -> bool:
    """Micrometres look like a row of reflectances, but for their steady steps."""
    steps = np.diff(list(bands.values()))
    return len(steps) > 1 and bool(steps.all() and np.ptp(steps) < 0.3 * np.abs(steps).min())


def _names_rows(table: Table, bands: dict[int, float]) -> bool:
    first = table.rows.head(20).select(
        table.text(0).str.replace(",", ".").cast(pl.Float64, strict=False)
    )
    return is_grid(list(bands.values())) and not is_grid(first.collect().drop_nulls().to_numpy())


def _percent(headings: Sequence[str]) -> float | None:
    return 100.0 if any("%" in text or "percent" in text.lower() for text in headings) else None


def _wide(
    source: Source, table: Table, bands: dict[int, float], naming: int | None
) -> Iterator[Block]:
    check_bands(len(bands), source.name)
    if naming is None:
        naming = next((i for i in range(len(table.header)) if i not in bands), None)
    scale, gaps = _percent([table.header[i] for i in bands]), False
    for rows, values in number_batches(table, list(bands), naming, BLOCK_VALUES // len(bands)):
        if not gaps and (holes := np.isnan(values)).any():
            holed = np.flatnonzero(holes[:, ~holes.all(axis=0)].any(axis=1))
            if gaps := len(holed) > 0:
                place = table.place(rows[ROW][int(holed[0])])
                source.notes.append(f"{source.name}, {place}: empty cells count as not measured.")
        if naming is None:
            yield Block(
                list(bands.values()), values, (rows[ROW] + 1).cast(pl.String), scale, named=False
            )
        elif rows["text"].has_nulls():
            raise table.fault(
                rows.filter(pl.col("text").is_null())[ROW][0], "the id is empty", naming
            )
        else:
            yield Block(
                list(bands.values()),
                values,
                rows.select(identifier(pl.col("text"))).to_series(),
                scale,
            )


def _transposed(source: Source, table: Table, axis: int | None) -> Iterator[Block]:
    nothing = InputError(
        f"{source.name} holds no spectra: neither its header nor its first column has wavelengths"
    )
    probe = table.rows.head(20).select(
        table.text(0).str.replace(",", ".").str.extract(r"^[\d.]+", 0)
    )
    if axis is None and not is_grid(
        probe.cast(pl.Float64, strict=False).collect().drop_nulls().to_numpy()
    ):
        raise nothing
    axis = axis or 0
    samples = [i for i, heading in enumerate(table.header) if i > axis and heading]
    check_bands(table.rows.select(pl.len()).collect().item() - 1, source.name)
    batches = [
        values for _, values in number_batches(table, [axis, *samples], None, 10_000, exact=True)
    ]
    if not batches or not samples:
        raise nothing
    values, ids = np.vstack(batches), [table.header[i] for i in samples]
    if re.fullmatch(r"[\d.,]+", table.header[axis]):  # there is no header: this is the first band
        values = np.vstack([source.numbers(1, [table.header[axis], *ids]), values])
        ids = [f"{source.path.stem} {n + 1}" for n in range(len(ids))]
    if np.isnan(values[:, 0]).any():
        raise InputError(f"{source.name} has a row of values without a wavelength")
    scale = _percent(ids)
    if len(ids) == 1 and (
        plain(ids[0]) in _USUAL["value"].split() or ids[0] == f"{source.path.stem} 1"
    ):
        ids = [source.path.stem]  # one spectrum a file
    yield Block(values[:, 0], values[:, 1:].T, ids, scale)


def _long(table: Table, columns: dict[str, int]) -> Iterator[Block]:
    numbers = [columns["wavelength"], columns["value"]]
    parts = [
        rows.select(
            ROW,
            id=identifier(pl.col("text")),
            nm=pl.Series(values[:, 0]),
            value=pl.Series(values[:, 1]),
        )
        for rows, values in number_batches(
            table, numbers, columns["sample_id"], BLOCK_VALUES, exact=True
        )
    ]
    if not parts:
        return
    rows = pl.concat(parts)
    for row in rows.filter(pl.col("id").is_null() | pl.col("nm").is_nan())[ROW][:1]:
        raise table.fault(row, "it lacks its sample or its wavelength")
    # A sample's second value at one wavelength belongs to a second measurement of it.
    rows = rows.with_columns(repeat=pl.int_range(pl.len()).over("id", "nm"))
    spectra = rows.group_by("id", "repeat", maintain_order=True).agg(
        pl.col(ROW).first(), pl.col("nm").sort(), pl.col("value").sort_by("nm")
    )
    usual = pl.col("nm").list.len().first().over("id")
    for row, name in (
        spectra.filter(pl.col("nm").list.len() < usual / 2).select(ROW, "id").head(1).rows()
    ):
        raise table.fault(row, f"{name!r} has this wavelength twice")
    records = (Record(name, tuple(nm), values) for name, _, _, nm, values in spectra.iter_rows())
    yield from blocks_of(records, _percent([table.header[columns["value"]]]))
