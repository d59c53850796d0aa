"""Decide an item's colour family by combining its label or title with its photo, by Bayes' rule.

A "word" here is one distinct label, or one colour word from titles. Two-dimensional arrays have a
column for each of `FAMILIES`. The constants were tuned by leave-one-retailer-out cross-validation.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.naming.shop_model import Floats
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.colour.naming.words import ParsedLabel

BoolArray = NDArray[np.bool_]

# The weight of a family that a word does not name, where the named family has weight 1. So a photo
# overrules a label if it makes another family forty times as likely, and a hint at eight times.
LABEL_ERROR_WEIGHT, HINT_ERROR_WEIGHT = 0.025, 0.125
# Those weights are set high on purpose, so that most wrong labels are caught. Multiplying them by
# this factor gives the realistic weights, from which the confidence is computed.
_REALISTIC_ERROR_FACTOR = 0.2
# A photo contradicts a family whose probability is under this fraction of the likeliest family's.
_CONTRADICTION_RATIO = 0.01

# A word is distrusted if over this share of its photos contradict it, and at least this many do.
_MAX_CONTRADICTING_SHARE, _MIN_PHOTOS_TO_DISTRUST = 0.3, 4
# A distrusted word only breaks ties, or gives a family to an item that has no photo.
_DISTRUSTED_ERROR_WEIGHT = 0.99
# An unknown word is not taken as a colour if over this share of its photos contradict its family.
_MAX_CONTRADICTING_SHARE_IF_UNKNOWN = 0.15

_MIN_PHOTOS_TO_LEARN_WORD = 2
_OUTLIER_SHARE = 0.1  # the share of a word's photos that may show any family at all
# A word's photos share a dye and a studio, so they are worth at most this many independent photos.
_MAX_EFFECTIVE_PHOTOS = 10.0
_MIN_BASE_RATE, _MAX_BASE_RATE = 0.03, 0.25  # bounds on a family's share of a shop's photos
_NO_COLOUR_PRIOR = 0.5  # the probability that an unknown word, such as "print", means no colour


class WordEvidence(NamedTuple):
    """How strongly each label or title word points to each colour family, with a row per word."""

    weights: Floats
    """Shape (words, families). The likeliest family has 1. A word that names none has all zeros."""
    error_weight: Floats
    """The weight of each family that the word does not name. It allows for a wrong label."""
    meaning_probability: Floats
    """The probability that the word was understood correctly. It is 1 unless learnt from photos."""
    is_firm: BoolArray
    """Whether the word is a label that states a colour, rather than a hint such as "oak"."""

    @property
    def names_a_family(self) -> BoolArray:
        """A mask of the labels or title words that name at least one colour family."""
        return np.asarray(self.weights.any(axis=1))

    @property
    def distrusted(self) -> BoolArray:
        """A mask of the colour words that are nearly ignored, as too many photos disagree."""
        return np.equal(self.error_weight, _DISTRUSTED_ERROR_WEIGHT)

    def take(self, rows: NDArray[np.integer]) -> "WordEvidence":
        """Return a copy with only the words at the given row indices, in that order."""
        return WordEvidence(
            self.weights[rows],
            self.error_weight[rows],
            self.meaning_probability[rows],
            self.is_firm[rows],
        )


class WordPhotoStats:
    """Running totals of what the photos of each colour word's items show, with a row per word.

    The totals are used to learn what an unknown word means, and to detect unreliable labels.
    """

    def __init__(self, words: list[ParsedLabel], base_rates: Floats) -> None:
        """Create empty totals for checking a shop's colour words against its product photos.

        Each total has a row for each of `words`, and is filled by `add_photos`.

        `base_rates` is each colour family's mean probability over the shop's photos.
        """
        self.words = words
        self.weights = np.zeros((len(words), len(FAMILIES)))
        """The weight of each family that the word may mean, going by the lexicon alone."""
        for row, word in zip(self.weights, words, strict=True):
            for family, weight in word.families.items():
                row[FAMILIES.index(family)] = weight
        self._base_rates = base_rates.clip(_MIN_BASE_RATE, _MAX_BASE_RATE)
        self.photo_counts = np.zeros(len(words))
        self.log_likelihood_ratios = np.zeros_like(self.weights)
        """The photos' evidence that the word means each family, against its meaning no colour."""
        self.contradicting_family = np.zeros_like(self.weights)
        """How many of the word's photos contradict each family."""
        self.contradicting_word = np.zeros(len(words))
        """How many of the word's photos contradict every family that the word may mean."""

    def add_photos(self, word_rows: NDArray[np.integer], probabilities: Floats) -> None:
        """Add each photo's colour family probabilities to the totals of its item's colour word.

        `word_rows` holds the row of each photo's word, and `probabilities` has shape
        (photos, families).
        """
        contradicted = contradicted_families(probabilities)
        ratios = _OUTLIER_SHARE + (1 - _OUTLIER_SHARE) * probabilities / self._base_rates
        contradicts_word = (contradicted | (self.weights[word_rows] == 0)).all(axis=1)
        np.add.at(self.photo_counts, word_rows, 1)
        np.add.at(self.log_likelihood_ratios, word_rows, np.log(ratios))
        np.add.at(self.contradicting_family, word_rows, contradicted)
        np.add.at(self.contradicting_word, word_rows, contradicts_word)


class FamilyDecision(NamedTuple):
    """The family chosen for each item, with a row for each item."""

    families: NDArray[np.intp]
    """Indices into `FAMILIES`."""
    confidence: Floats
    """The probability that the chosen family is right."""
    followed: BoolArray
    """Whether the chosen family is one that the item's label or title names."""


def contradicted_families(probabilities: Floats) -> BoolArray:
    """Return a mask of the colour families that each photo rules out: shape (photos, families).

    A family is ruled out if its probability is far below that of the photo's likeliest family.
    """
    highest = probabilities.max(axis=1, keepdims=True)
    is_ruled_out: BoolArray = probabilities < _CONTRADICTION_RATIO * highest
    return is_ruled_out


def _infer_word_family(stats: WordPhotoStats, word_row: int) -> tuple[int, float] | None:
    """Infer which colour family a word such as "khaki" means, from the photos of its items.

    `word_row` is the word's row in `stats`. Returns (an index into `FAMILIES`, that family's
    posterior probability). For a word that is not in the lexicon, returns None if either holds:

    - The word more probably means no colour at all, as "print" does.
    - Too many of the word's photos contradict the likeliest family.
    """
    photo_count, is_unknown = stats.photo_counts[word_row], not stats.words[word_row].families
    prior, no_colour_prior = stats.weights[word_row], 0.0
    if is_unknown:
        prior = np.full(len(FAMILIES), (1 - _NO_COLOUR_PRIOR) / len(FAMILIES))
        no_colour_prior = _NO_COLOUR_PRIOR
    # The photos are correlated, so their summed evidence is scaled down to an effective count.
    posterior = prior * np.exp(
        stats.log_likelihood_ratios[word_row]
        * _MAX_EFFECTIVE_PHOTOS
        / (photo_count + _MAX_EFFECTIVE_PHOTOS - 1)
    )
    family = int(posterior.argmax())
    max_contradicting = _MAX_CONTRADICTING_SHARE_IF_UNKNOWN * photo_count
    is_disputed = is_unknown and stats.contradicting_family[word_row, family] > max_contradicting
    if posterior[family] <= no_colour_prior or is_disputed:
        return None
    return family, posterior[family] / (posterior.sum() + no_colour_prior)


def weigh_words(stats: WordPhotoStats, *, hints: bool = False) -> WordEvidence:
    """Return how strongly each of a shop's colour words, such as "navy", suggests each family.

    A family is a basic colour, such as blue. Each word is checked against the photos of the items
    that it describes:

    - An unknown or ambiguous word takes the family that its photos agree on.
    - A word that too many of its photos contradict is distrusted, so that it only breaks ties.

    Pass `hints=True` for words from product titles, so that a photo overrules them more easily.
    """
    # `meaning_probability` is the chance that a word was understood correctly.
    weights, meaning_probability = stats.weights.copy(), np.ones(len(stats.words))
    # A firm word states a colour outright, unlike "oak", which only hints at one.
    is_firm = np.array([not (hints or word.is_hint) for word in stats.words], np.bool_)
    for row in np.flatnonzero(stats.photo_counts >= _MIN_PHOTOS_TO_LEARN_WORD).tolist():
        if stats.words[row].is_ambiguous and (inferred := _infer_word_family(stats, row)):
            family, meaning_probability[row] = inferred
            weights[row] = np.arange(len(FAMILIES)) == family
    contradicting = stats.contradicting_word * stats.weights.any(axis=1)
    distrusted = (contradicting >= _MIN_PHOTOS_TO_DISTRUST) & (
        contradicting > _MAX_CONTRADICTING_SHARE * stats.photo_counts
    )
    # The weight left to the families that a word does not name, in case the word is wrong.
    error_weight = np.select(
        [distrusted, is_firm], [_DISTRUSTED_ERROR_WEIGHT, LABEL_ERROR_WEIGHT], HINT_ERROR_WEIGHT
    )
    return WordEvidence(weights, error_weight, meaning_probability, is_firm)


def decide_families(photo_probabilities: Floats, words: WordEvidence) -> FamilyDecision:
    """Choose each item's colour family by Bayes' rule, from its photo and its label or title.

    Both arguments have a row for each item. For an item without a photo, pass equal probabilities
    for all the families. `words.weights` is the likelihood of each family that the item's label or
    title names. The other families get `words.error_weight`, in case the text is wrong.
    """
    scores = photo_probabilities * np.maximum(words.weights, words.error_weight[:, None])
    families = scores.argmax(axis=1)
    chosen = np.arange(len(photo_probabilities)), families
    # True where the chosen family is one that the label or title names.
    follows_words = words.weights[chosen] > 0
    # The choice above overstates the chance of wrong text on purpose, to catch more mistakes. Where
    # the text was trusted and followed, the confidence uses a realistic chance instead.
    error_weight = np.where(
        follows_words & ~words.distrusted,
        _REALISTIC_ERROR_FACTOR * words.error_weight,
        words.error_weight,
    )
    posterior = photo_probabilities * np.maximum(words.weights, error_weight[:, None])
    confidence = posterior[chosen] / posterior.sum(axis=1)
    confidence = np.where(follows_words, confidence * words.meaning_probability, confidence)
    return FamilyDecision(families, confidence, follows_words)


def select_training_labels(
    probabilities: Floats,
    words: list[ParsedLabel],
    evidence: WordEvidence,
    word_rows: NDArray[np.integer],
) -> NDArray[np.intp]:
    """Choose the training labels for adapting the colour family classifier to one shop's photos.

    Returns an index into `FAMILIES` for each photo, or -1 to skip the photo. So that the classifier
    does not learn the shop's mistakes, a photo is used only if all of these hold:

    - The shop's colour word for the item, such as "navy", names exactly one colour family.
    - The word is not marked in `evidence` as distrusted (contradicted by many of its photos).
    - The photo's own `probabilities` do not rule out that family.

    `word_rows` holds the row of each photo's word in `words` and `evidence`.
    """
    word_families = np.array(
        [FAMILIES.index(word.family) if word.family else -1 for word in words], np.intp
    )
    families = np.where(evidence.distrusted, -1, word_families)[word_rows]
    is_contradicted = contradicted_families(probabilities)[np.arange(len(probabilities)), families]
    return np.where(is_contradicted, -1, families)
