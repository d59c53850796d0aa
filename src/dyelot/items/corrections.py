"""Colours that the user has set by hand. The store keeps a copy, so that they outlast the file."""

import polars as pl

from dyelot.feedback.summary import counted
from dyelot.remote.copies import local_copy
from dyelot.settings import Settings
from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.writer import Writer
from dyelot.tables.fields import Fields, identifier, missing_field, refuse_overflow, select_fields
from dyelot.tables.read import open_table
from dyelot.tables.table import ROW

COLOUR = {
    "hex": pl.String(),
    **dict.fromkeys(("lab_l", "lab_a", "lab_b"), pl.Float64()),
    **dict.fromkeys(("family", "shade", "name"), pl.String()),
}
_ENTRY = {"sku": pl.String(), **COLOUR}
_FIELDS = Fields(
    {
        "item_id": "itemid item sku id articleid productid",
        "colour": "colour color hex family shade",
    },
    {},
)


def _log(writer: Writer) -> Log:
    """Each version of a feed's file has its rows here, and one row of nulls in case it has none."""
    return Log(writer.changes, "corrections", {"feed": pl.String(), "run": pl.Int32(), **_ENTRY})


def read_corrections(settings: Settings) -> pl.DataFrame | None:
    """Read the file that the settings name, if they name one."""
    if (source := settings.catalogue.corrections) is None:
        return None
    from dyelot.naming.described import describe  # numba, which other runs can do without

    with (
        local_copy(source, settings.downloads) as path,
        open_table(path, _FIELDS.score, encoding=settings.catalogue.encoding, name=source) as table,
    ):
        columns = _FIELDS.locate(table)
        for field in _FIELDS.usual.keys() - columns.keys():
            raise missing_field(table, field, mappable=False)
        rows = select_fields(table, columns).with_columns(
            identifier(pl.col("item_id")).alias("sku")
        )
        refuse_overflow(table, lines := rows.collect())
        colours = {text: describe(text or "") for text in lines["colour"].unique()}
        entries: dict[str, tuple[object, ...]] = {}
        for row, sku, text in lines.select(ROW, "sku", "colour").rows():
            if sku is None:
                raise table.fault(row, "it is empty", columns["item_id"])
            if (colour := colours[text]) is None:
                hint = "Give a hex code such as #1b2447, or a word such as navy."
                raise table.fault(row, f"{text or ''!r} is not a colour. {hint}", columns["colour"])
            if entries.setdefault(sku, (sku, *colour)) != (sku, *colour):
                raise table.fault(row, f"{sku!r} has another colour on an earlier line")
    return pl.DataFrame(list(entries.values()), _ENTRY, orient="row").sort("sku")


def record_corrections(writer: Writer, run: Run, entries: pl.DataFrame | None) -> None:
    """Stage a feed's corrections, if they have changed."""
    if entries is not None:
        before = corrections(writer).filter(feed=run.name).select(*_ENTRY).sort("sku")
        if not before.equals(entries):
            rows = pl.concat([entries, entries.clear(1)]).lazy()
            _log(writer).add(rows.with_columns(feed=pl.lit(run.name), run=run.number))


def corrections(writer: Writer) -> pl.DataFrame:
    """Return each feed's standing corrections by `sku`, the newest first."""
    counting = [run.number for run in writer.loads("catalogue")]
    rows = _log(writer).scan().filter(pl.col("run").is_in(counting))
    rows = rows.filter(pl.col("run") == pl.col("run").max().over("feed")).drop_nulls("sku")
    return rows.sort("run", "sku", descending=[True, False]).collect()


def review_corrections(writer: Writer, run: Run) -> list[str]:
    """Say which of a feed's corrections name no item of the store."""
    entries = corrections(writer).filter(feed=run.name)
    stray = entries.lazy().join(writer.changes.read("skus"), on="sku", how="anti").collect()["sku"]
    if stray.is_empty():
        return []
    return [f"No item matches {counted(len(stray), 'correction')}, such as {stray.min()!r}."]
