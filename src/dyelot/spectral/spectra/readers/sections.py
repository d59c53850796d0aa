"""Large files of `KEY=value` lines under `[HEADINGS]`, read a column at a time."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import polars as pl

from dyelot.spectral.spectra.readers.block import Source

_PART = 1 << 25  # characters read at a time
_PROSE = r"(?i)NOTE|MEMO|COMMENT|DESC"  # keys whose value may run over several lines


class Sections(NamedTuple):
    """Some of a file. What stands above its first heading is a section too, with an empty one."""

    headings: pl.DataFrame
    """`line`, `heading`, and `stray_line`: the section's first that belongs to no key."""
    entries: pl.DataFrame
    """`section`, as a row of `headings`, with `line`, `key` and `value`."""

    def columns(self, keys: Collection[str]) -> list[pl.Series]:
        """Return for each key its value in every section, and as `KEY line` where that stands."""
        by_key = self.entries.partition_by("key", as_dict=True)
        columns = []
        for key in keys:
            own = by_key.get((key,), self.entries.clear())
            places = pl.repeat(None, self.headings.height, dtype=pl.UInt32, eager=True)
            places = places.scatter(own["section"], pl.int_range(own.height, eager=True))
            columns.append(own["value"].gather(places).alias(key))
            columns.append(own["line"].gather(places).alias(f"{key} line"))
        return columns


def parts_of(source: Source) -> Iterator[tuple[int, str]]:
    """Yield a file's text in parts of whole sections, each with the number of its first line."""
    line, text = 1, ""
    with source.open() as file:
        while more := file.read(_PART):
            cut = text.rfind("\n[") + 1
            if cut:
                yield line, text[:cut]
                line += text.count("\n", 0, cut)
            text = text[cut:] + more
    if text:
        yield line, text


def read_sections(
    source: Source,
    text: str,
    first_line: int,
    spellings: Mapping[str, str],
    wrapping: Collection[str],
) -> Sections:
    """Read the keys in `spellings`. Those in `wrapping` are lists, which may go on in later lines.

    A key that comes twice in a section shows that a heading was lost, and is refused.
    """
    if (zero := text.find("\0")) >= 0:
        raise source.fault(
            first_line + text.count("\n", 0, zero),
            "it has zero bytes: the file is damaged, or needs --encoding utf-16",
        )
    lines = pl.scan_lines(text.encode(), name="text").with_row_index("line", first_line)
    halves = pl.col("text").str.splitn("=", 2).struct.rename_fields(["key", "value"])
    cells = lines.select("line", halves).unnest("text").collect()
    keyed = cells.drop_nulls("value")
    bare = cells.filter(pl.col("value").is_null()).select("line", pl.col("key").str.strip_chars())
    is_heading = pl.col("key").str.starts_with("[")
    above_all = pl.DataFrame({"line": [first_line - 1], "key": [""]}, bare.schema)
    headings = pl.concat([above_all, bare.filter(is_heading)]).rename({"key": "heading"})
    section = pl.lit(headings["line"]).search_sorted(pl.col("line")) - 1

    known = {key: spellings.get(key.strip().upper()) for key in keyed["key"].unique()}
    entries = keyed.with_columns(pl.col("key").replace_strict(known, return_dtype=pl.String))
    entries = entries.drop_nulls("key").with_columns(
        pl.col("value").str.strip_chars().replace("", None), section=section
    )
    loose = bare.filter(~is_heading, ~pl.col("key").is_in(["", "\x1a"]))
    entries, strays = _with_wrapped(entries, keyed, loose.rename({"key": "rest"}), wrapping)
    _refuse_repeats(source, entries.filter(pl.col("section") > 0))
    firsts = strays.group_by(section=section).agg(stray_line=pl.col("line").min())
    headings = headings.with_row_index("section").join(
        firsts, on="section", how="left", maintain_order="left"
    )
    return Sections(headings.drop("section"), entries)


def _with_wrapped(
    entries: pl.DataFrame, keyed: pl.DataFrame, loose: pl.DataFrame, wrapping: Collection[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Join loose lines to the list above them. Returns also those that belong to nothing."""
    if loose.is_empty():
        return entries, loose
    above = keyed.select("line", "key", owner="line")
    loose = loose.join_asof(above, on="line", check_sortedness=False)
    lists = entries.filter(pl.col("key").is_in(wrapping))["line"]
    goes_on = pl.col("owner").is_in(lists.implode()).fill_null(False)
    rests = loose.filter(goes_on).group_by(line="owner")
    joined = rests.agg(pl.col("rest").str.strip_chars(",").str.join(","))
    whole = pl.concat_str(
        pl.col("value").str.strip_chars_end(","), "rest", separator=",", ignore_nulls=True
    )
    entries = entries.join(joined, on="line", how="left", maintain_order="left")
    strays = loose.filter(~goes_on, ~pl.col("key").str.contains(_PROSE))
    return entries.with_columns(value=whole.replace("", None)).drop("rest"), strays


def _refuse_repeats(source: Source, entries: pl.DataFrame) -> None:
    follows_itself = pl.col("section") == pl.col("section").shift().over("key")
    for line, key in entries.filter(follows_itself).select("line", "key").head(1).rows():
        raise source.fault(line, f"{key} comes twice in one record, so a heading is lost")
