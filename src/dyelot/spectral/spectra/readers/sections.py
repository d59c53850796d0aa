"""Parse large INI-style files, which have `KEY=value` lines under `[HEADINGS]`, with Polars."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import polars as pl

from dyelot.spectral.spectra.readers.block import Source

_CHUNK_CHARACTERS = 1 << 25
_FREE_TEXT_KEY = r"(?i)NOTE|MEMO|COMMENT|DESC"  # keys whose text may run over several lines


class Sections(NamedTuple):
    """The parsed sections of one chunk of an INI-style file.

    The lines above the first heading form section 0, whose heading is empty.
    """

    headings: pl.DataFrame
    """One row per section: `line`, `heading` and `stray_line`.

    `stray_line` is the section's first line that belongs to no key, or null if there is none.
    """
    entries: pl.DataFrame
    """One row per `KEY=value` line: `line`, `key`, `value` and `section`, a row of `headings`."""

    def key_columns(self, keys: Collection[str]) -> list[pl.Series]:
        """Return two columns for each key, with one row per section.

        The column `<key>` holds the key's value, and the column `<key> line` holds its line number.
        Both are null for a section that lacks the key.
        """
        by_key = self.entries.partition_by("key", as_dict=True)
        columns = []
        for key in keys:
            entries = by_key.get((key,), self.entries.clear())
            indices = pl.repeat(None, self.headings.height, dtype=pl.UInt32, eager=True)
            indices = indices.scatter(entries["section"], pl.int_range(entries.height, eager=True))
            columns.append(entries["value"].gather(indices).alias(key))
            columns.append(entries["line"].gather(indices).alias(f"{key} line"))
        return columns


def read_chunks(source: Source) -> Iterator[tuple[int, str]]:
    """Yield a file as (first line number, text), in chunks that never split a `[SECTION]`."""
    line_number, text = 1, ""
    with source.open() as file:
        while next_text := file.read(_CHUNK_CHARACTERS):
            last_section_start = text.rfind("\n[") + 1
            if last_section_start:
                yield line_number, text[:last_section_start]
                line_number += text.count("\n", 0, last_section_start)
            text = text[last_section_start:] + next_text
    if text:
        yield line_number, text


def parse_sections(
    source: Source,
    text: str,
    first_line: int,
    canonical_keys: Mapping[str, str],
    list_keys: Collection[str],
) -> Sections:
    """Parse a chunk of INI-style text that starts at line number `first_line`.

    `canonical_keys` maps each accepted upper-case spelling of a key to the name it gets, and other
    keys are dropped. The values of `list_keys` are comma-separated lists that may continue on later
    lines. A key that appears twice in a section raises `InputError`, since it shows that a heading
    is missing.

    The result has two frames: `headings`, with a row per section, and `entries`, with a row per
    `KEY=value` line. A section's `stray_line` is its first line that belongs to no key.
    """
    if (nul_position := text.find("\0")) >= 0:
        raise source.error_at(
            first_line + text.count("\n", 0, nul_position),
            "this line contains NUL (zero) bytes. Either the file is damaged, or it needs "
            "--encoding utf-16.",
        )
    lines = pl.scan_lines(text.encode(), name="text").with_row_index("line", first_line)
    key_and_value = pl.col("text").str.splitn("=", 2).struct.rename_fields(["key", "value"])
    split_lines = lines.select("line", key_and_value).unnest("text").collect()
    key_lines = split_lines.drop_nulls("value")
    # On a line without `=`, the column `key` holds the whole line.
    other_lines = split_lines.filter(pl.col("value").is_null()).select(
        "line", pl.col("key").str.strip_chars()
    )
    is_heading = pl.col("key").str.starts_with("[")
    empty_first_heading = pl.DataFrame({"line": [first_line - 1], "key": [""]}, other_lines.schema)
    headings = pl.concat([empty_first_heading, other_lines.filter(is_heading)]).rename(
        {"key": "heading"}
    )
    section = pl.lit(headings["line"]).search_sorted(pl.col("line")) - 1

    renames = {key: canonical_keys.get(key.strip().upper()) for key in key_lines["key"].unique()}
    entries = key_lines.with_columns(pl.col("key").replace_strict(renames, return_dtype=pl.String))
    entries = entries.drop_nulls("key").with_columns(
        pl.col("value").str.strip_chars().replace("", None), section=section
    )
    bare_lines = other_lines.filter(~is_heading, ~pl.col("key").is_in(["", "\x1a"]))
    entries, stray_lines = _join_continuation_lines(
        entries, key_lines, bare_lines.rename({"key": "text"}), list_keys
    )
    _check_no_duplicate_keys(source, entries.filter(pl.col("section") > 0))
    first_stray_lines = stray_lines.group_by(section=section).agg(stray_line=pl.col("line").min())
    headings = headings.with_row_index("section").join(
        first_stray_lines, on="section", how="left", maintain_order="left"
    )
    return Sections(headings.drop("section"), entries)


def _join_continuation_lines(
    entries: pl.DataFrame,
    key_lines: pl.DataFrame,
    bare_lines: pl.DataFrame,
    list_keys: Collection[str],
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Join up the comma-separated lists that run over several lines of an INI-style file.

    - `entries` has the `KEY=value` lines that are being kept, and `key_lines` has all of them.
    - `bare_lines` has the `line` number and `text` of each line with no key and no heading.
    - `list_keys` are the keys whose values are lists.

    Returns `entries` with the lists completed, and the stray lines: the bare lines that continue
    neither a list nor free text, such as a NOTE.
    """
    if bare_lines.is_empty():
        return entries, bare_lines
    keys_above = key_lines.select("line", "key", key_line="line")
    bare_lines = bare_lines.join_asof(keys_above, on="line", check_sortedness=False)
    list_lines = entries.filter(pl.col("key").is_in(list_keys))["line"]
    continues_list = pl.col("key_line").is_in(list_lines.implode()).fill_null(False)
    by_list = bare_lines.filter(continues_list).group_by(line="key_line")
    continuations = by_list.agg(pl.col("text").str.strip_chars(",").str.join(","))
    full_value = pl.concat_str(
        pl.col("value").str.strip_chars_end(","), "text", separator=",", ignore_nulls=True
    )
    entries = entries.join(continuations, on="line", how="left", maintain_order="left")
    stray_lines = bare_lines.filter(~continues_list, ~pl.col("key").str.contains(_FREE_TEXT_KEY))
    return entries.with_columns(value=full_value.replace("", None)).drop("text"), stray_lines


def _check_no_duplicate_keys(source: Source, entries: pl.DataFrame) -> None:
    """Raise `InputError` for the first key that appears twice in one section."""
    is_duplicate = pl.col("section") == pl.col("section").shift().over("key")
    for line, key in entries.filter(is_duplicate).select("line", "key").head(1).rows():
        raise source.error_at(
            line,
            f"{key} comes twice in one section. A heading in square brackets, which starts a new "
            "section, is probably missing above this line. Add the heading, or remove the "
            "repeated line.",
        )
