"""Weigh what an item's words say against what its photo shows.

Arrays have a column for each of `FAMILIES`. Constants were chosen by leaving each retailer out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.naming.shop import Floats
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.colour.naming.words import Wording

Flags = NDArray[np.bool_]

# What a family that the words do not name weighs, beside the one that they do. So a label loses
# to a photo that makes another family forty times as likely, and a hint at eight times.
LABEL_DOUBT, HINT_DOUBT = 0.025, 0.125
# Those err towards doubt, so that most wrong labels come to light. The truth is this part of them.
_TRUE_DOUBT = 0.2
_PLAINLY = 0.01  # a photo contradicts a family that has this part of its likeliest one's chance

# A word is distrusted if more than this share of its photos plainly contradict it, and this many.
_MOST_AGAINST, _LEAST_AGAINST = 0.3, 4
_DISTRUSTED_DOUBT = 0.99  # it then only breaks ties, or names an item without a photo
_MOST_AGAINST_UNKNOWN = 0.15  # beyond this share, an unknown word is no colour

_LEAST_PHOTOS = 2  # that a word's meaning is learnt from
_STRAY = 0.1  # the share of a word's photos that may show anything
_WORTH = 10.0  # any number of a word's photos are worth this many, as they share a dye and a studio
_RAREST, _COMMONEST = 0.03, 0.25  # the shares of a shop that a family is taken to lie between
_NO_COLOUR = 0.5  # the chance beforehand that an unknown word, such as "print", means no colour


class Say(NamedTuple):
    """What some labels or titles say, a row each."""

    weights: Floats
    """1 for the likeliest family, and 0 for all if the words say nothing."""
    doubt: Floats
    sure: Floats
    """The chance that the words are understood rightly."""
    is_firm: Flags
    """Whether they are a label that claims a colour, and no mere hint."""

    @property
    def telling(self) -> Flags:
        """Which rows say anything."""
        return np.asarray(self.weights.any(axis=1))

    @property
    def distrusted(self) -> Flags:
        """Which rows too many of their own photos contradict."""
        return np.equal(self.doubt, _DISTRUSTED_DOUBT)

    def take(self, rows: NDArray[np.integer]) -> "Say":
        """Return some of the rows."""
        return Say(self.weights[rows], self.doubt[rows], self.sure[rows], self.is_firm[rows])


class Witnesses:
    """What the photos of each of some words say of it."""

    def __init__(self, wordings: list[Wording], usual: Floats) -> None:
        """`usual` is the mean vote of the whole shop's photos."""
        self.wordings = wordings
        self.weights = np.zeros((len(wordings), len(FAMILIES)))
        for row, wording in zip(self.weights, wordings, strict=True):
            for family, weight in wording.families.items():
                row[FAMILIES.index(family)] = weight
        self._usual = usual.clip(_RAREST, _COMMONEST)
        self.photos = np.zeros(len(wordings))
        self.support = np.zeros_like(self.weights)
        """The log odds that they add to its meaning each family, against no colour."""
        self.against = np.zeros_like(self.weights)
        """How many of them plainly contradict each family."""
        self.against_all = np.zeros(len(wordings))
        """And how many contradict all the families that it may mean."""

    def hear(self, rows: NDArray[np.integer], votes: Floats) -> None:
        """Add photos, each to its word's row."""
        against = contradicted(votes)
        np.add.at(self.photos, rows, 1)
        np.add.at(self.support, rows, np.log(_STRAY + (1 - _STRAY) * votes / self._usual))
        np.add.at(self.against, rows, against)
        np.add.at(self.against_all, rows, (against | (self.weights[rows] == 0)).all(axis=1))


class Decision(NamedTuple):
    """An item's family, a row an item."""

    families: NDArray[np.intp]
    confidence: Floats
    followed: Flags
    """Whether that is a family which the words name."""


def contradicted(votes: Floats) -> Flags:
    """Return the families that each photo plainly is not."""
    unlikely: Flags = votes < _PLAINLY * votes.max(axis=1, keepdims=True)
    return unlikely


def _settled(heard: Witnesses, row: int) -> tuple[int, float] | None:
    """Return the family that an open word's photos agree on, if any, and how sure that is."""
    photos, is_unknown = heard.photos[row], not heard.wordings[row].families
    before, no_colour = heard.weights[row], 0.0
    if is_unknown:
        before, no_colour = np.full(len(FAMILIES), (1 - _NO_COLOUR) / len(FAMILIES)), _NO_COLOUR
    after = before * np.exp(heard.support[row] * _WORTH / (photos + _WORTH - 1))
    family = int(after.argmax())
    is_disputed = is_unknown and heard.against[row, family] > _MOST_AGAINST_UNKNOWN * photos
    if after[family] <= no_colour or is_disputed:
        return None
    return family, after[family] / (after.sum() + no_colour)


def say_of(heard: Witnesses, *, hints: bool = False) -> Say:
    """Settle what unknown and two-way words mean, and distrust those that their photos contradict.

    With `hints`, all the words are weak evidence.
    """
    weights, sure = heard.weights.copy(), np.ones(len(heard.wordings))
    is_firm = np.array([not (hints or wording.is_loose) for wording in heard.wordings], np.bool_)
    for row in np.flatnonzero(heard.photos >= _LEAST_PHOTOS).tolist():
        if heard.wordings[row].is_open and (settled := _settled(heard, row)):
            family, sure[row] = settled
            weights[row] = np.arange(len(FAMILIES)) == family
    against = heard.against_all * heard.weights.any(axis=1)
    distrusted = (against >= _LEAST_AGAINST) & (against > _MOST_AGAINST * heard.photos)
    doubt = np.select([distrusted, is_firm], [_DISTRUSTED_DOUBT, LABEL_DOUBT], HINT_DOUBT)
    return Say(weights, doubt, sure, is_firm)


def decide(votes: Floats, say: Say) -> Decision:
    """Apply Bayes' rule. An item without a photo has even votes."""
    families = (votes * np.maximum(say.weights, say.doubt[:, None])).argmax(axis=1)
    chosen = np.arange(len(votes)), families
    followed = say.weights[chosen] > 0
    doubt = np.where(followed & ~say.distrusted, _TRUE_DOUBT * say.doubt, say.doubt)
    chances = votes * np.maximum(say.weights, doubt[:, None])
    confidence = chances[chosen] / chances.sum(axis=1)
    return Decision(families, np.where(followed, confidence * say.sure, confidence), followed)


def teaching(
    votes: Floats, wordings: list[Wording], say: Say, rows: NDArray[np.integer]
) -> NDArray[np.intp]:
    """Return the family that each photo's word may teach a shop's model, or -1.

    The word must be plain and trusted, and the photo must not contradict it. Otherwise a column of
    wrong labels would teach the model to confirm them.
    """
    plain = np.array(
        [FAMILIES.index(one.family) if one.family else -1 for one in wordings], np.intp
    )
    families = np.where(say.distrusted, -1, plain)[rows]
    return np.where(contradicted(votes)[np.arange(len(votes)), families], -1, families)
