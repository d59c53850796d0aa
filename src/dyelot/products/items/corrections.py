"""Read and store corrections, which are item colours that the user has set by hand.

The store keeps a copy of each corrections file, so the corrections still apply after the file is
gone. Files add up: an item takes its latest correction, and an empty colour clears it.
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
from dyelot.products.items.loose_matches import loose_matches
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
"""The columns of one correction. One that clears an item has neither `hex` nor `family`."""
_HAS_COLOUR = pl.col("hex").is_not_null() | pl.col("family").is_not_null()
CORRECTIONS_FOLDER = "corrections"
CORRECTION_ENTRIES = VersionedLog(f"{CORRECTIONS_FOLDER}/entries", ENTRY_SCHEMA)
"""The rows of each distinct corrections file, stored once under a version hash."""
CORRECTION_VERSIONS = Log(
    f"{CORRECTIONS_FOLDER}/versions",
    {
        "feed": pl.String(),
        "run": pl.Int32(),
        "date": pl.Date(),
        "version": pl.String(),
        "adds_up": pl.Boolean(),  # null up to release 0.2.0, in which a file replaced the last
    },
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
    colour_by_word = {
        word: parse_colour(word) if word else (None, None) for word in lines["word"].unique()
    }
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
    family_only_words = [word for word in colour_by_word if word and is_only_a_family(word)]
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
    CORRECTION_VERSIONS.add(changes, pl.DataFrame(row).with_columns(adds_up=True))
    CORRECTION_VERSIONS.compact(changes)


def _all_entries(writer: Writer) -> pl.DataFrame:
    """Return the corrections of every file in effect, the newest first, each with its `item_id`.

    Each row also has the `feed`, `run` and `date` of its file. A file that was loaded several times
    appears only for its last two loads, which is enough to tell what the last one changed.
    """
    active_runs = [run.number for run in writer.loads("catalogue")]
    versions = CORRECTION_VERSIONS.scan(writer.changes).filter(pl.col("run").is_in(active_runs))
    versions = (
        versions.sort("date", "run", descending=True)
        .filter(pl.col("adds_up").is_not_null() | pl.struct("feed", "adds_up").is_first_distinct())
        .filter(pl.int_range(pl.len()).over("feed", "version") < 2)
    )
    entries = CORRECTION_ENTRIES.log.scan(writer.changes).drop("place")
    rows = versions.join(entries, on="version", maintain_order="left_right").collect()
    return _with_item_ids(writer, rows)


def _with_item_ids(writer: Writer, entries: pl.DataFrame) -> pl.DataFrame:
    """Add the `item_id` of each correction's `sku`, matched as a sale's is, or null if it has none.

    If a SKU belongs to different items in different feeds, the correction's own feed decides.
    """
    if entries.is_empty():
        return entries.with_columns(item_id=pl.lit(None, pl.String))
    skus, feed_skus = writer.changes.read("skus"), writer.changes.read("feed_skus")

    def matched(rows: pl.DataFrame, known: pl.LazyFrame, *keys: str) -> pl.DataFrame:
        found = known.select(*keys, found="item_id")
        joined = rows.lazy().join(found, on=keys, how="left", maintain_order="left")
        return joined.with_columns(pl.coalesce("item_id", "found")).drop("found").collect()

    rows = matched(entries.with_columns(item_id=pl.lit(None, pl.String)), skus, "sku")
    rows = matched(rows, feed_skus, "feed", "sku")
    strays = rows.filter(pl.col("item_id").is_null()).select("sku").unique()
    return matched(
        rows, loose_matches(strays, pl.concat([skus, feed_skus.drop("feed")])).lazy(), "sku"
    )


def _in_force(entries: pl.DataFrame) -> pl.DataFrame:
    """Return each item's newest correction, unless that cleared it."""
    newest = entries.drop_nulls("item_id").unique("item_id", keep="first", maintain_order=True)
    return newest.filter(_HAS_COLOUR)


def corrected_colours(writer: Writer) -> pl.DataFrame:
    """Return the `item_id` and the columns of `COLOUR_SCHEMA` for each corrected item.

    For a correction that names only a family, all of those columns are null except `family`.
    """
    entries = _in_force(_all_entries(writer))
    if entries.is_empty():
        return pl.DataFrame(schema={"item_id": pl.String(), **COLOUR_SCHEMA})
    from dyelot.colour.naming.user_colours import ParsedColour, name_parsed_colour  # loads numba

    hex_and_family = entries["hex", "family"].rows()
    colours = {
        (hex_code, family): name_parsed_colour(ParsedColour(hex_code, family))._asdict()
        if hex_code
        else {"family": family}
        for hex_code, family in set(hex_and_family)
    }
    return entries.select("item_id").hstack(
        pl.DataFrame([colours[pair] for pair in hex_and_family], COLOUR_SCHEMA)
    )


def summarise_corrections(writer: Writer, run: Run) -> tuple[dict[str, str], list[str]]:
    """Return the facts and notes on what a load's corrections file changed, if it had one."""
    if CORRECTION_VERSIONS.scan(writer.changes).filter(run=run.number).collect().is_empty():
        return {}, []
    entries = _all_entries(writer)
    is_own = pl.col("run") == run.number
    before, after = (
        {item: colour for item, *colour in _in_force(own).select("item_id", "hex", "family").rows()}
        for own in (entries.filter(~is_own), entries)
    )
    changed = sum(before[item] != after[item] for item in before.keys() & after.keys())
    counts = (
        f"{len(after.keys() - before.keys()):,} added, {changed:,} changed, "
        f"{len(before.keys() - after.keys()):,} cleared; {len(after):,} in force"
    )
    notes = []
    colour, item = pl.struct("hex", "family"), pl.col("item_id")
    is_overruled = (pl.first("date") > run.day) & (colour != colour.first())
    overruled = entries.drop_nulls("item_id").filter(is_overruled.over(item), is_own)
    if overruled.height:
        notes.append(
            f"A file with a later date overrules {pluralise(overruled.height, 'correction')}, such "
            f"as that of {overruled['sku'].min()!r}."
        )
    own = entries.drop_nulls("item_id").filter(is_own)
    disputed = own.filter(colour.n_unique().over(item) > 1)
    if disputed.height:
        first = disputed.filter(item == item.first())
        notes.append(
            f"The file gives {pluralise(disputed['item_id'].n_unique(), 'item')} different colours "
            f"under different SKUs. For example, {first['sku'][0]!r} and {first['sku'][-1]!r} are "
            f"one item, which takes the colour of {first['sku'][0]!r}."
        )
    unmatched = entries.filter(is_own, item.is_null())["sku"]
    if len(unmatched):
        notes.append(
            f"No item matches the id in {pluralise(len(unmatched), 'colour correction')}, such as "
            f"{unmatched.min()!r}. Such a correction has no effect until its item is listed."
        )
    return {"Corrections": counts}, notes
