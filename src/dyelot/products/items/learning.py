"""Learn from a whole catalogue what its colour words mean, and fit the shop's model to its labels.

The shop's model is a linear adjustment of the family classifier's output. Everything is learnt
again whenever the items are published, so the result does not depend on the order of the loads.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.colour.naming.fusion import (
    WordEvidence,
    WordPhotoStats,
    select_training_labels,
    weigh_words,
)
from dyelot.colour.naming.shop_model import Floats, family_probabilities, fit_shop_model
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.colour.naming.words import ParsedLabel, parse_label
from dyelot.products.catalogues.logs import PHOTO_ID
from dyelot.products.items.labels import active_retailer_words
from dyelot.products.items.photos import any_photo_is_classified, read_classifier_evidence
from dyelot.store.shards import SpilledFrames
from dyelot.store.writer import Writer

ShardReader = Callable[[], Iterator[pl.DataFrame]]
"""Yields a catalogue's items, with `word` and `title_word`, shard by shard. Each call restarts."""

FAMILY_INPUT_COLUMNS = ["item_id", "title", "word", "title_word", *PHOTO_ID]
"""The columns from which an item's family is decided.

`word` is the item's normalised label, and `title_word` holds the colour words of its title.
"""

_MAX_SAMPLED_ITEMS = 20_000  # a larger sample does not improve what is learnt
_UNIFORM_PROBABILITIES = np.full(len(FAMILIES), 1 / len(FAMILIES))


class TrainingExamples(NamedTuple):
    """The training set of the shop's model: photos whose label names exactly one family."""

    items: pl.DataFrame
    """One row per photo. `row` is the index of its label among the catalogue's distinct labels."""
    evidence: NDArray[np.float16]
    """The family classifier's output, one row per photo: log probabilities, then features."""
    target_families: NDArray[np.intp]
    """The index of each label's family, or -1 if the label is distrusted or contradicted."""
    mean_probabilities: Floats
    """The mean probability of each family over the shop's photos, labelled or not."""

    def fit(self, selected: NDArray[np.bool_]) -> Floats | None:
        """Fit the shop's model to the examples in the mask `selected`, and return its weights.

        The model adapts the colour family classifier to the shop's own labels. Examples without a
        target family are skipped. The result is None if too few remain.
        """
        selected = selected & (self.target_families >= 0)
        return fit_shop_model(
            self.evidence[selected], self.target_families[selected], self.mean_probabilities
        )


class WordMeanings(NamedTuple):
    """The distinct labels of a catalogue, or its titles' colour words, and what each text means."""

    texts: pl.Series
    """The distinct values of the column `word` or `title_word`, under that column's name."""
    parsed: list[ParsedLabel]
    """The families and the shade that each text names, according to the vocabulary alone."""
    word_evidence: WordEvidence
    """The weight that each text gives to each family, after a check against its items' photos."""

    def with_row_numbers(self) -> pl.DataFrame:
        """Return the texts as a frame, with each text's `row` in `parsed` and `word_evidence`."""
        return self.texts.to_frame().with_row_index("row")


class CatalogueModel(NamedTuple):
    """Everything that is learnt from a whole catalogue in order to decide each item's family."""

    has_current_photos: bool
    """Whether this version has measured any photo. Until then, photos keep their colour names."""
    labels: WordMeanings
    titles: WordMeanings
    shared_titles: pl.Series
    """The titles with colour words that several items share.

    Such items are usually colourways of one style, so the words are part of the product's name.
    """
    examples: TrainingExamples | None
    """The training set of the shop's model, or None if no photo has a label of one family."""
    shop_weights: Floats | None
    """The weights of the shop's model, or None if there were too few examples to fit it."""


def _sample_items(items: pl.DataFrame) -> pl.DataFrame:
    """Return a deterministic sample of at most `_MAX_SAMPLED_ITEMS` items, sorted by id.

    The sample is the items with the smallest id hashes, so sampling each shard and then sampling
    the results gives the same items however the catalogue is sharded.
    """
    return items.bottom_k(_MAX_SAMPLED_ITEMS, by=pl.col("item_id").hash()).sort("item_id")


def _mean_photo_probabilities(writer: Writer, read_shards: ShardReader) -> Floats:
    """Return each colour family's mean probability over a sample of the catalogue's photos.

    The probabilities are uniform if the current family classifier has seen none of the sample.
    """
    samples = (_sample_items(shard.drop_nulls("key")) for shard in read_shards())
    classified = read_classifier_evidence(writer, _sample_items(pl.concat(samples)))
    return (
        family_probabilities(classified.evidence).mean(axis=0)
        if classified.rows.height
        else _UNIFORM_PROBABILITIES
    )


def _learn_word_meanings(
    writer: Writer,
    read_shards: ShardReader,
    texts: pl.Series,
    parsed: list[ParsedLabel],
    mean_probabilities: Floats,
) -> WordMeanings:
    """Work out which colour families each of `texts` means, from the photos of its items.

    `parsed` has the parsed form of each text, and `mean_probabilities` has each family's mean
    probability over the catalogue's photos. `texts.name` says which column of the items the texts
    came from:

    - `word` holds the shop's colour labels.
    - `title_word` holds the colour words of titles, which are weaker evidence and count as hints.
    """
    tally = WordPhotoStats(parsed, mean_probabilities)
    numbered = texts.to_frame().with_row_index("row")
    for shard in read_shards() if len(texts) else ():
        classified = read_classifier_evidence(
            writer, shard.join(numbered, on=texts.name, maintain_order="left")
        )
        if classified.rows.height:
            tally.add_photos(
                classified.rows["row"].to_numpy(), family_probabilities(classified.evidence)
            )
    return WordMeanings(texts, parsed, weigh_words(tally, hints=texts.name != "word"))


def _collect_training_examples(
    writer: Writer, read_shards: ShardReader, labels: WordMeanings, mean_probabilities: Floats
) -> TrainingExamples | None:
    """Return a sample of the photos whose label names exactly one colour family, or None.

    They are the training set of the model that adapts the family classifier to the shop.
    """
    names_one_family = [parsed.family is not None for parsed in labels.parsed]
    unambiguous = labels.with_row_numbers().filter(names_one_family)
    samples = (
        _sample_items(shard.drop_nulls("key").join(unambiguous, on="word"))
        for shard in read_shards()
    )
    items, evidence = read_classifier_evidence(writer, _sample_items(pl.concat(samples)))
    if items.is_empty():
        return None
    label_rows = items["row"].to_numpy()
    targets = select_training_labels(
        family_probabilities(evidence), labels.parsed, labels.word_evidence, label_rows
    )
    return TrainingExamples(items, evidence, targets, mean_probabilities)


def fit_catalogue_model(writer: Writer, read_shards: ShardReader) -> CatalogueModel:
    """Learn what a catalogue's labels and titles mean, and fit the shop's model to its labels.

    Each distinct label and each title's colour words are parsed, and then checked against the
    photos of their items. The shop's model adapts the colour family classifier to the shop. It is
    fitted only to labels that name exactly one family.
    """
    items = SpilledFrames(writer.changes)
    has_current_photos = False
    for shard in read_shards():
        has_current_photos = has_current_photos or any_photo_is_classified(
            writer, shard.select(PHOTO_ID)
        )
        items.add(shard.select(FAMILY_INPUT_COLUMNS))
    label_texts, title_texts = (
        items.scan().select(pl.col(column).drop_nulls().unique().sort()).collect().to_series()
        for column in ("word", "title_word")
    )
    coloured_titles = items.scan().drop_nulls("title_word").select("title").collect().to_series()
    shared_titles = coloured_titles.filter(coloured_titles.is_duplicated()).unique()

    mean_probabilities = _UNIFORM_PROBABILITIES
    if len(label_texts) or len(title_texts):
        mean_probabilities = _mean_photo_probabilities(writer, items.iter_frames)
    retailer_words = active_retailer_words(writer)
    parsed = [parse_label(text, retailer_words) for text in label_texts]
    labels = _learn_word_meanings(
        writer, items.iter_frames, label_texts, parsed, mean_probabilities
    )
    parsed = [parse_label(text) for text in title_texts]
    titles = _learn_word_meanings(
        writer, items.iter_frames, title_texts, parsed, mean_probabilities
    )
    examples = None
    if len(label_texts):
        examples = _collect_training_examples(writer, items.iter_frames, labels, mean_probabilities)
    weights = examples.fit(np.ones(len(examples.target_families), np.bool_)) if examples else None
    return CatalogueModel(has_current_photos, labels, titles, shared_titles, examples, weights)
