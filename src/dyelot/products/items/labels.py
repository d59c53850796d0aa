"""Find the colour words in items' labels and titles, and the settings that say how to use them."""

from collections.abc import Mapping

import polars as pl

from dyelot.colour.naming.vocabulary import FAMILIES, SHADES
from dyelot.colour.naming.words import TITLE_WORDS
from dyelot.errors import InputError, suggest_choice
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

KEPT, RESET = "kept", "reset"
"""Values of `outcome` in a calibration run's settings.

`KEPT` means that the calibration renamed colours, and `RESET` that it cancelled earlier ones.
"""
USES_LABELS = "uses_labels"
"""The key in a catalogue run's settings that says that labels help to decide items' colours."""

_TITLE_COLOUR_PATTERN = rf"\b(?:off[ -]white|{'|'.join(sorted(TITLE_WORDS))})\b"
_COLOUR_WORDS_LONGEST_FIRST = sorted(
    {*TITLE_WORDS, *(shade.name for shade in SHADES)}, key=len, reverse=True
)
_COLOUR_PHRASE_PATTERN = (
    rf"\b(?:(?:light|dark|pale|off) )?(?:{'|'.join(_COLOUR_WORDS_LONGEST_FIRST)})\b"
)


def validate_retailer_words(words: Mapping[str, str]) -> dict[str, str]:
    """Validate the setting `[calibrate] words`, and return it in case-folded form.

    The setting maps the retailer's own colour words to families, where "" means no family. Raises
    `InputError` for an unknown family.
    """
    family_by_word = {word.strip().casefold(): family.casefold() for word, family in words.items()}
    if unknown := set(family_by_word.values()) - {*FAMILIES, ""}:
        family = min(unknown)
        raise InputError(
            f"{family!r}, in the setting `words` under [calibrate], is not a colour family. "
            f"{suggest_choice(family, FAMILIES)}"
        )
    return family_by_word


def catalogue_and_calibration_runs(writer: Writer) -> list[Run]:
    """Return the catalogue and calibration runs that are completed or running, in run order."""
    runs = (*writer.loads("catalogue"), *writer.loads("calibrate"))
    return sorted(runs, key=lambda run: run.number)


def active_retailer_words(writer: Writer) -> dict[str, str]:
    """Return the retailer's own colour words that apply now, each with its family.

    They come from the latest run that set the words. A later reset of the calibration clears them.
    """
    for run in reversed(catalogue_and_calibration_runs(writer)):
        if "words" in run.settings or run.settings.get("outcome") == RESET:
            return dict(run.settings.get("words", {}))
    return {}


def uses_labels(writer: Writer) -> bool:
    """Return whether the retailer's colour labels help to decide this store's item colours.

    A store from an earlier version of dyelot does not use labels until a listing is loaded into it.
    """
    return any(run.settings.get(USES_LABELS) for run in writer.loads("catalogue"))


def old_calibration(writer: Writer) -> Run | None:
    """Return the latest `dyelot calibrate` run that renamed colours, as older versions' runs did.

    Returns None if there is no such run, or if the calibration has been reset since.
    """
    for run in reversed(writer.loads("calibrate")):
        if run.settings.get("outcome") == KEPT:
            return run
        if run.settings.get("outcome") == RESET:
            break
    return None


def with_colour_words(items: pl.DataFrame) -> pl.DataFrame:
    """Add the columns `word` and `title_word`, which hold each item's colour words.

    `word` is the label, trimmed and in lower case. `title_word` is the title's colour words joined
    by "/", or null if the title has none.
    """
    titles = items.select(pl.col("title").drop_nulls().unique())
    title_colours = (
        _fold_case_and_accents(pl.col("title"))
        .str.extract_all(_TITLE_COLOUR_PATTERN)
        .list.join("/")
    )
    titles = titles.with_columns(title_word=title_colours).filter(pl.col("title_word") != "")
    word = pl.col("label").str.strip_chars().str.to_lowercase()
    return items.with_columns(word=word).join(titles, on="title", how="left", maintain_order="left")


def without_colour_words(titles: pl.Series) -> pl.Series:
    """Return the titles without their colour words, punctuation, accents or capitals.

    A title that consists only of colour words becomes null.
    """
    distinct = titles.drop_nulls().unique().to_frame("title")
    words = _fold_case_and_accents(pl.col("title")).str.replace_all(r"[\W_]+", " ")
    without_colours = (
        words.str.replace_all(_COLOUR_PHRASE_PATTERN, "")
        .str.replace_all(" +", " ")
        .str.strip_chars()
    )
    cleaned_titles = distinct.select(without_colours.replace("", None)).to_series()
    return titles.replace_strict(
        distinct["title"], cleaned_titles, default=None, return_dtype=pl.String
    )


def _fold_case_and_accents(text: pl.Expr) -> pl.Expr:
    """Return the text in lower case, without accents, and with "ß" written as "ss"."""
    unaccented = text.str.to_lowercase().str.normalize("NFKD").str.replace_all(r"\p{M}", "")
    return unaccented.str.replace_all("ß", "ss")
