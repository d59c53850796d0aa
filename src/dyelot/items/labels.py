"""The retailer's own colour words, read as families."""

from collections.abc import Mapping

import polars as pl

from dyelot.errors import InputError, suggestion
from dyelot.naming.vocabulary import FAMILIES
from dyelot.naming.words import read_label


def own_words(words: Mapping[str, str]) -> dict[str, str]:
    """Check the setting `words`, and fold its letter case."""
    own = {word.strip().casefold(): family.casefold() for word, family in words.items()}
    if unknown := set(own.values()) - {*FAMILIES, ""}:
        family = min(unknown)
        raise InputError(f"[calibrate] words: no family {family!r}. {suggestion(family, FAMILIES)}")
    return own


def with_label_family(items: pl.DataFrame, words: Mapping[str, str]) -> pl.DataFrame:
    """Add `label_family`, which is null where a label names no one family."""
    labels = items["label"].drop_nulls().unique()
    meanings = {label: read_label(label, words).family for label in labels}
    return items.with_columns(
        label_family=pl.col("label").replace_strict(meanings, default=None, return_dtype=pl.String)
    )
