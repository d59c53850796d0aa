"""Read and store corrections, which are item colours that the user has set by hand.

The store keeps a copy of each corrections file, so the corrections still apply after the file is
gone.
"""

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

COLOUR_SCHEMA = {
    "hex": pl.String(),
    **dict.fromkeys(("lab_l", "lab_a", "lab_b"), pl.Float64()),
    **dict.fromkeys(("family", "shade", "name"), pl.String()),
}
"""The columns that describe a corrected or measured colour."""
ENTRY_SCHEMA = {
    "sku": pl.String(),
    "word": pl.String(),  # the colour as the user wrote it
    "hex": pl.String(),  # null if the word names only a family
    "family": pl.String(),  # null unless the word names a family
}
"""The columns of one correction."""
CORRECTIONS_FOLDER = "corrections"
CORRECTION_ENTRIES = VersionedLog(f"{CORRECTIONS_FOLDER}/entries", ENTRY_SCHEMA)
"""The rows of each distinct corrections file, stored once under a version hash."""
CORRECTION_VERSIONS = Log(
    f"{CORRECTIONS_FOLDER}/versions",
    {"feed": pl.String(), "run": pl.Int32(), "date": pl.Date(), "version": pl.String()},
)
"""One row for each catalogue load that was given a corrections file, with that file's version."""
_FIELDS = Fields(
    {
        "item_id": "itemid item sku id articleid productid",
        "colour": "colour color hex family shade",
    },
    {},
)


def read_corrections(file: SourceFile, encoding: str) -> pl.DataFrame:
    """Read a file of item ids and colours, and return its corrections as `ENTRY_SCHEMA` rows."""
    with open_table(file.path, _FIELDS.score, encoding=encoding, name=file.location) as table:
        columns = _FIELDS.locate(table)
        for field in _FIELDS.usual_names:
            if field not in columns:
                raise missing_field_error(table, field, mappable=False)
        lines = select_fields(table, columns).collect()
        refuse_extra_cells(table, lines)
        return _parse_entries(table, lines, columns)


def _parse_entries(table: Table, lines: pl.DataFrame, columns: dict[str, int]) -> pl.DataFrame:
    """Parse the lines of a corrections file into one row for each SKU.

    The columns are `sku`, `word` (the colour as the user wrote it), `hex` and `family`. `hex` is
    null if the word names only a colour family, such as green. Raises `InputError` for an empty id,
    an unknown colour, or a SKU that is given two colours.
    """
    from dyelot.colour.naming.user_colours import is_only_a_family, parse_colour  # loads numba

    lines = lines.select(
        ROW, sku=normalise_ids(pl.col("item_id")), word=pl.col("colour").fill_null("")
    )
    colour_by_word = {word: parse_colour(word) for word in lines["word"].unique()}
    word_by_sku: dict[str, str] = {}
    for row, sku, word in lines.rows():
        if sku is None:
            raise table.error_at(
                row,
                "the correction has no item id. Fill in the id, or delete the line.",
                columns["item_id"],
            )
        if colour_by_word[word] is None:
            hint = "Give a hex code such as #1b2447, or a word such as navy."
            raise table.error_at(row, f"{word!r} is not a colour. {hint}", columns["colour"])
        if colour_by_word[word_by_sku.setdefault(sku, word)] != colour_by_word[word]:
            raise table.error_at(
                row,
                f"item {sku!r} is given a different colour on an earlier line. Keep only one "
                "correction for each item.",
            )
    entries = [
        (sku, word, *colour)
        for sku, word in word_by_sku.items()
        if (colour := colour_by_word[word])
    ]
    family_only_words = [word for word in colour_by_word if is_only_a_family(word)]
    rows = pl.DataFrame(entries, ENTRY_SCHEMA, orient="row")
    return rows.with_columns(hex=pl.when(~pl.col("word").is_in(family_only_words)).then("hex"))


def record_corrections(writer: Writer, run: Run, entries: pl.DataFrame) -> None:
    """Store the colour corrections that came with a catalogue load, when its run commits.

    Each distinct set of `entries` is stored once, under a hash called its `version`. A second log
    links that version to the run, to the shop's feed, and to the date that the catalogue describes.
    """
    changes = writer.changes
    version = CORRECTION_ENTRIES.add(changes, entries.sort("sku"))
    row = {"feed": [run.name], "run": [run.number], "date": [run.date], "version": [version]}
    CORRECTION_VERSIONS.add(changes, pl.DataFrame(row))
    CORRECTION_VERSIONS.compact(changes)


def _active_versions(writer: Writer) -> pl.LazyFrame:
    """Return a row for the colour corrections file that applies to each feed, newest first.

    A feed uses the corrections with the latest date, from the loads that are completed or running.
    The rows come from `CORRECTION_VERSIONS`.
    """
    active_runs = [run.number for run in writer.loads("catalogue")]
    versions = CORRECTION_VERSIONS.scan(writer.changes).filter(pl.col("run").is_in(active_runs))
    latest_first = versions.sort("date", "run", descending=True)
    return latest_first.unique("feed", keep="first", maintain_order=True)


def active_corrections(writer: Writer) -> pl.DataFrame:
    """Return the user's colour corrections that apply now, starting with those of the newest file.

    Each row has the correction (`sku`, the `word` that the user wrote, `hex` and `family`), and the
    `feed`, `run`, `date` and `version` of its file. The row's number in the log, `place`, is
    dropped.
    """
    entries = CORRECTION_ENTRIES.log.scan(writer.changes).drop("place")
    return (
        _active_versions(writer).join(entries, on="version", maintain_order="left_right").collect()
    )


def corrected_colours(writer: Writer) -> pl.DataFrame:
    """Return the `feed`, `sku` and colour columns of each active correction, newest first.

    The colour columns are those of `COLOUR_SCHEMA`. For a correction that names only a family,
    all of them are null except `family`.
    """
    entries = active_corrections(writer)
    schema = {"feed": pl.String(), "sku": pl.String(), **COLOUR_SCHEMA}
    if entries.is_empty():
        return pl.DataFrame(schema=schema)
    from dyelot.colour.naming.user_colours import ParsedColour, name_parsed_colour  # loads numba

    hex_and_family = entries["hex", "family"].rows()
    colours = {
        (hex_code, family): name_parsed_colour(ParsedColour(hex_code, family))._asdict()
        if hex_code
        else {"family": family}
        for hex_code, family in set(hex_and_family)
    }
    return entries.select("feed", "sku").hstack(
        pl.DataFrame([colours[pair] for pair in hex_and_family], COLOUR_SCHEMA)
    )


def with_item_ids(writer: Writer, entries: pl.LazyFrame) -> pl.LazyFrame:
    """Add the `item_id` that each correction's `sku` belongs to, or null if it matches no item.

    Most SKUs are found in the table `skus`. A SKU that belongs to different items in different
    shops is found in `feed_skus`, under the `feed` (shop) with which the correction was loaded.
    """
    skus, feed_skus = writer.changes.read("skus"), writer.changes.read("feed_skus")
    return (
        entries.join(skus, on="sku", how="left", maintain_order="left")
        .join(feed_skus, on=["feed", "sku"], how="left", suffix="_in_feed", maintain_order="left")
        .with_columns(pl.coalesce("item_id", "item_id_in_feed"))
        .drop("item_id_in_feed")
    )


def describe_unused_corrections(writer: Writer, run: Run) -> list[str]:
    """Return a note if a load's colour corrections are superseded, or if some match no item.

    Corrections are superseded if the feed has different corrections with a later date.
    """
    run_versions = CORRECTION_VERSIONS.scan(writer.changes).filter(run=run.number).collect()
    if run_versions.is_empty():
        return []
    latest = _active_versions(writer).filter(feed=run.name).collect().row(0, named=True)
    if run_versions["version"][0] != latest["version"]:
        return [
            "The colour corrections given to this run were stored but are not used. The store "
            f"already has a newer corrections file, which is dated {latest['date']}, and only the "
            "newest file for each --feed applies."
        ]
    entries = active_corrections(writer).filter(feed=run.name).lazy()
    unmatched_skus = (
        with_item_ids(writer, entries).filter(pl.col("item_id").is_null()).collect()["sku"]
    )
    if unmatched_skus.is_empty():
        return []
    return [
        f"No item matches the id in {pluralise(len(unmatched_skus), 'colour correction')}, such as "
        f"{unmatched_skus.min()!r}. Such a correction has no effect. Check the ids in the "
        "corrections file against the catalogue."
    ]
