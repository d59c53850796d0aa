"""The colour words in items' labels and titles."""

from collections.abc import Mapping

import polars as pl

from dyelot.colour.naming.vocabulary import FAMILIES, SHADES
from dyelot.colour.naming.words import TITLE_WORDS
from dyelot.errors import InputError, suggestion
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

KEPT, RESET = "kept", "reset"
"""The `outcome` of a calibration, in its run's settings. `KEPT` means that it renamed colours."""
USES_LABELS = "uses_labels"

_IN_TITLE = rf"\b(?:off[ -]white|{'|'.join(sorted(TITLE_WORDS))})\b"
_SHADE_NAMES = sorted({*TITLE_WORDS, *(shade.name for shade in SHADES)}, key=len, reverse=True)
_COLOUR_IN_NAME = rf"\b(?:(?:light|dark|pale|off) )?(?:{'|'.join(_SHADE_NAMES)})\b"


def own_words(words: Mapping[str, str]) -> dict[str, str]:
    """Check the setting `words`, and fold its letter case."""
    own = {word.strip().casefold(): family.casefold() for word, family in words.items()}
    if unknown := set(own.values()) - {*FAMILIES, ""}:
        family = min(unknown)
        raise InputError(f"[calibrate] words: no family {family!r}. {suggestion(family, FAMILIES)}")
    return own


def naming_runs(writer: Writer) -> list[Run]:
    """Return the catalogue runs and calibrations that count, in the order in which they ran."""
    runs = (*writer.loads("catalogue"), *writer.loads("calibrate"))
    return sorted(runs, key=lambda run: run.number)


def words_in_force(writer: Writer) -> dict[str, str]:
    """Return the retailer's own words, as the last run that gave any, or reset them, has them."""
    for run in reversed(naming_runs(writer)):
        if "words" in run.settings or run.settings.get("outcome") == RESET:
            return dict(run.settings.get("words", {}))
    return {}


def uses_labels(writer: Writer) -> bool:
    """Whether labels colour items. An older store stays as it was until a listing is loaded."""
    return any(run.settings.get(USES_LABELS) for run in writer.loads("catalogue"))


def old_calibration(writer: Writer) -> Run | None:
    """Return the latest calibration that renamed colours, unless a later one reset it."""
    for run in reversed(writer.loads("calibrate")):
        if run.settings.get("outcome") == KEPT:
            return run
        if run.settings.get("outcome") == RESET:
            break
    return None


def with_words(items: pl.DataFrame) -> pl.DataFrame:
    """Add `word`, the label in one spelling, and `title_word`, the colours in the title."""
    titles = items.select(pl.col("title").drop_nulls().unique())
    found = _plain(pl.col("title")).str.extract_all(_IN_TITLE).list.join("/")
    titles = titles.with_columns(title_word=found).filter(pl.col("title_word") != "")
    word = pl.col("label").str.strip_chars().str.to_lowercase()
    return items.with_columns(word=word).join(titles, on="title", how="left", maintain_order="left")


def without_colour_words(titles: pl.Series) -> pl.Series:
    """Return titles in one spelling, less their colours. One that is only a colour becomes null."""
    distinct = titles.drop_nulls().unique().to_frame("title")
    words = _plain(pl.col("title")).str.replace_all(r"[\W_]+", " ")
    bare = words.str.replace_all(_COLOUR_IN_NAME, "").str.replace_all(" +", " ").str.strip_chars()
    names = distinct.select(bare.replace("", None)).to_series()
    return titles.replace_strict(distinct["title"], names, default=None, return_dtype=pl.String)


def _plain(title: pl.Expr) -> pl.Expr:
    """Drop letter case and accents."""
    bare = title.str.to_lowercase().str.normalize("NFKD").str.replace_all(r"\p{M}", "")
    return bare.str.replace_all("ß", "ss")
