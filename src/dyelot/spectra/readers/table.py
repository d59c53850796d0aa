"""Tables of spectra: wide (a row each), transposed (a column each) or long (a row a value)."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from dyelot.errors import InputError
from dyelot.spectra.colorimetry import has_colour
from dyelot.spectra.grids import band_families, band_headings, check_bands, in_nanometres, is_grid
from dyelot.spectra.readers.block import (
    BLOCK_VALUES,
    Block,
    Source,
    not_reflectance,
)
from dyelot.tables.fields import Fields, identifier, plain
from dyelot.tables.numbers import number_batches, parse_column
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
_OTHER_QUANTITY = re.compile(
    "(relative|spectral|raw)?(ir)?(radiance|intensity|counts|power|emission|energy|spd)(w.?m2.*|au)?|abs|absorbance|ks|illuminant(a|c|d\\d\\d|fl?\\d+)"
)
_STATISTIC = re.compile("stddev|stdev|sd|std|uncertainty")
_UNIT = re.compile(r"(?i)\W*(r|t|refl\w*|value|percent)?\W*(percent)?[\d.,\s]*(nm)?\W*r?\W*")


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
        columns, families = fields.locate(table), band_families(table.header)
        axis, header_is_grid = (
            columns.get("wavelength"),
            families and score([table.header[i] for i in band_headings(table.header)]),
        )
        down = _runs_down(table, axis or 0)
        # Ids such as 1001, 1002 look like a grid too. The true axis spans the visible.
        visible = header_is_grid and has_colour(
            np.sort(in_nanometres(list(band_headings(table.header).values()), source.name))
        )
        if header_is_grid and not (down and (axis is not None or not visible)):
            naming = (
                columns["sample_id"]
                if "sample_id" in source.settings.map
                else _id_column(table, families)
            )
            for later, (prefix, bands) in enumerate(families.items()):
                for block in _wide(source, table, bands, naming):
                    ids = pl.Series(block.ids) + f"#{prefix}" if later else block.ids
                    yield block._replace(ids=ids, condition=prefix if len(families) > 1 else None)
            return
        for heading in table.header[:3]:
            if _OTHER_QUANTITY.fullmatch(plain(heading)) and "value" not in columns:
                raise not_reflectance(source.name, repr(heading))
        others = [i for i in range(len(table.header)) if i not in columns.values()]
        if (
            axis is not None
            and "value" in columns
            and ("sample_id" in columns or (others and (others[0] < axis or not down)))
        ):
            yield from _long(table, {"sample_id": others[0] if others else 0} | columns)
        elif axis is not None or down:
            yield from _transposed(source, table, axis or 0)
        else:
            raise InputError(
                f"{source.name} holds no spectra: neither its header nor its first column has "
                "wavelengths"
            )


def _even(bands: dict[int, float]) -> bool:
    """Micrometres look like a row of reflectances, but for their steady steps."""
    steps = np.diff(list(bands.values()))
    return len(steps) > 1 and bool(steps.all() and np.ptp(steps) < 0.3 * np.abs(steps).min())


def _runs_down(table: Table, column: int) -> bool:
    """Whether a column starts like a grid of wavelengths."""
    bare = table.text(column).str.strip_suffix("nm").str.strip_chars()
    numbers = table.rows.head(20).select(parse_column(bare, pl.Float64())).collect()
    return is_grid(numbers.drop_nulls().to_numpy())


def _id_column(table: Table, families: dict[str, dict[int, float]]) -> int | None:
    """Return the first column that is neither a band nor empty."""
    banded = {i for bands in families.values() for i in bands}
    others = [i for i in range(len(table.header)) if i not in banded]
    for i in others:
        if table.header[i] and {i - 1, i + 1} <= next(iter(families.values())).keys():
            raise InputError(
                f"{table.name}: the heading {table.header[i]!r}, among the bands, is no wavelength"
            )
    filled = (
        i
        for i in others
        if table.header[i] or table.rows.head(20).select(table.text(i).count()).collect().item()
    )
    return next(filled, None)


def _percent(headings: Sequence[str]) -> float | None:
    """Trust a heading that is only a unit, such as `%R`. `Blue 0.5%` is a sample's name."""
    stated = all(
        re.search("(?i)%|percent", text)
        and _UNIT.fullmatch(text)
        and not re.fullmatch(r"[\d.,]{1,4} ?%", text)
        for text in headings
    )
    return 100.0 if stated else None


def _wide(
    source: Source, table: Table, bands: dict[int, float], naming: int | None
) -> Iterator[Block]:
    check_bands(len(bands), source.name)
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


def _transposed(source: Source, table: Table, axis: int) -> Iterator[Block]:
    after = range(axis + 1, len(table.header))
    samples = [i for i in after if not _STATISTIC.fullmatch(plain(table.header[i]))]
    samples = [
        i
        for i in samples
        if table.header[i] or table.rows.head(20).select(table.text(i).count()).collect().item()
    ]
    if unread := [
        text for i, text in enumerate(table.header) if text and i != axis and i not in samples
    ]:
        source.notes.append(f"{source.name}: not read as samples: {', '.join(unread[:5])}.")
    check_bands(table.rows.select(pl.len()).collect().item() - 1, source.name)
    batches = [
        values for _, values in number_batches(table, [axis, *samples], None, 10_000, exact=True)
    ]
    if not batches or not samples:
        raise InputError(f"{source.name} holds no spectra")
    values, ids = np.vstack(batches), [table.header[i] or f"column {i + 1}" for i in samples]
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
    rows = rows.with_columns(first=pl.col(ROW).min().over("id")).sort("first", "nm", ROW)
    place, same = (
        pl.int_range(pl.len()),
        [pl.col(n).eq_missing(pl.col(n).shift()) for n in ("first", "nm")],
    )
    rows = rows.with_columns(
        repeat=place - pl.when(~pl.all_horizontal(same)).then(place).forward_fill()
    )
    spectra = (
        rows.group_by("first", "repeat")
        .agg(pl.col(ROW, "id").first(), "nm", "value")
        .sort("first", "repeat")
    )
    bands = pl.col("nm").list.len()
    for row, name in (
        spectra.filter(bands < bands.first().over("first") / 2).select(ROW, "id").head(1).rows()
    ):
        raise table.fault(row, f"{name!r} has this wavelength twice")
    scale = _percent([table.header[columns["value"]]])
    for alike in spectra.with_columns(grid=pl.col("nm").rle_id()).partition_by("grid"):
        for part in alike.iter_slices(BLOCK_VALUES // len(alike["nm"][0])):
            values = part["value"].explode().to_numpy().reshape(part.height, -1)
            yield Block(part["nm"][0].to_numpy(), values, part["id"], scale)
