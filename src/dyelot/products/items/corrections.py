"""Colours that the user has set by hand. The store keeps a copy, so that they outlast the file."""

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import (
    Fields,
    missing_field_error,
    normalise_ids,
    refuse_extra_cells,
    select_fields,
)
from dyelot.io.readers.read import open_table
from dyelot.io.readers.table import ROW, Table
from dyelot.io.remote.source_files import SourceFile
from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.versioned_log import VersionedLog
from dyelot.store.writer import Writer

COLOUR = {
    "hex": pl.String(),
    **dict.fromkeys(("lab_l", "lab_a", "lab_b"), pl.Float64()),
    **dict.fromkeys(("family", "shade", "name"), pl.String()),
}
ENTRY = {
    "sku": pl.String(),
    "word": pl.String(),  # as the user wrote it
    "hex": pl.String(),  # null if the word names only a family
    "family": pl.String(),  # only if the word names one
}
FOLDER = "corrections"
ENTRIES = VersionedLog(f"{FOLDER}/entries", ENTRY)
"""Each distinct file of corrections."""
VERSIONS = Log(
    f"{FOLDER}/versions",
    {"feed": pl.String(), "run": pl.Int32(), "date": pl.Date(), "version": pl.String()},
)
"""The file that each load named, if it named one."""
_FIELDS = Fields(
    {
        "item_id": "itemid item sku id articleid productid",
        "colour": "colour color hex family shade",
    },
    {},
)


def read_corrections(file: SourceFile, encoding: str) -> pl.DataFrame:
    """Return the corrections in a file, with the columns of `ENTRY`."""
    with open_table(file.path, _FIELDS.score, encoding=encoding, name=file.location) as table:
        columns = _FIELDS.locate(table)
        for field in _FIELDS.usual_names:
            if field not in columns:
                raise missing_field_error(table, field, mappable=False)
        lines = select_fields(table, columns).collect()
        refuse_extra_cells(table, lines)
        return _entries(table, lines, columns)


def _entries(table: Table, lines: pl.DataFrame, columns: dict[str, int]) -> pl.DataFrame:
    from dyelot.colour.naming.user_colours import is_only_a_family, parse_colour  # numba

    lines = lines.select(
        ROW, sku=normalise_ids(pl.col("item_id")), word=pl.col("colour").fill_null("")
    )
    meanings = {word: parse_colour(word) for word in lines["word"].unique()}
    words: dict[str, str] = {}
    for row, sku, word in lines.rows():
        if sku is None:
            raise table.error_at(row, "it is empty", columns["item_id"])
        if meanings[word] is None:
            hint = "Give a hex code such as #1b2447, or a word such as navy."
            raise table.error_at(row, f"{word!r} is not a colour. {hint}", columns["colour"])
        if meanings[words.setdefault(sku, word)] != meanings[word]:
            raise table.error_at(row, f"{sku!r} has another colour on an earlier line")
    entries = [(sku, word, *meaning) for sku, word in words.items() if (meaning := meanings[word])]
    vague = [word for word in meanings if is_only_a_family(word)]
    rows = pl.DataFrame(entries, ENTRY, orient="row")
    return rows.with_columns(hex=pl.when(~pl.col("word").is_in(vague)).then("hex"))


def record_corrections(writer: Writer, run: Run, entries: pl.DataFrame) -> None:
    """Stage the corrections of a load of a feed."""
    changes = writer.changes
    version = ENTRIES.add(changes, entries.sort("sku"))
    row = {"feed": [run.name], "run": [run.number], "date": [run.date], "version": [version]}
    VERSIONS.add(changes, pl.DataFrame(row))
    VERSIONS.compact(changes)


def _in_force(writer: Writer) -> pl.LazyFrame:
    """Return the version of each feed's latest date, the latest of them first."""
    counting = [run.number for run in writer.loads("catalogue")]
    versions = VERSIONS.scan(writer.changes).filter(pl.col("run").is_in(counting))
    latest_first = versions.sort("date", "run", descending=True)
    return latest_first.unique("feed", keep="first", maintain_order=True)


def standing_corrections(writer: Writer) -> pl.DataFrame:
    """Return each `feed`'s corrections as `ENTRY`, the newest first."""
    entries = ENTRIES.log.scan(writer.changes).drop("place")
    return _in_force(writer).join(entries, on="version", maintain_order="left_right").collect()


def corrected_colours(writer: Writer) -> pl.DataFrame:
    """Return each standing correction's `feed`, `sku` and `COLOUR`, the newest first.

    One that names only a family has nothing else of `COLOUR`.
    """
    entries = standing_corrections(writer)
    schema = {"feed": pl.String(), "sku": pl.String(), **COLOUR}
    if entries.is_empty():
        return pl.DataFrame(schema=schema)
    from dyelot.colour.naming.user_colours import ParsedColour, name_parsed_colour  # numba

    said = entries["hex", "family"].rows()
    colours = {
        (code, family): name_parsed_colour(ParsedColour(code, family))._asdict()
        if code
        else {"family": family}
        for code, family in set(said)
    }
    return entries.select("feed", "sku").hstack(pl.DataFrame([colours[e] for e in said], COLOUR))


def with_items(writer: Writer, entries: pl.LazyFrame) -> pl.LazyFrame:
    """Add the `item_id` that each `sku` stands for in its `feed`, or null."""
    skus, feed_skus = writer.changes.read("skus"), writer.changes.read("feed_skus")
    return (
        entries.join(skus, on="sku", how="left", maintain_order="left")
        .join(feed_skus, on=["feed", "sku"], how="left", suffix="_own", maintain_order="left")
        .with_columns(pl.coalesce("item_id", "item_id_own"))
        .drop("item_id_own")
    )


def review_corrections(writer: Writer, run: Run) -> list[str]:
    """Say if a load's corrections do not count, or which of them name no item of the store."""
    own = VERSIONS.scan(writer.changes).filter(run=run.number).collect()
    if own.is_empty():
        return []
    latest = _in_force(writer).filter(feed=run.name).collect().row(0, named=True)
    if own["version"][0] != latest["version"]:
        return [f"These corrections do not count, since those of {latest['date']} are later."]
    entries = standing_corrections(writer).filter(feed=run.name).lazy()
    stray = with_items(writer, entries).filter(pl.col("item_id").is_null()).collect()["sku"]
    if stray.is_empty():
        return []
    return [f"No item matches {pluralise(len(stray), 'correction')}, such as {stray.min()!r}."]
