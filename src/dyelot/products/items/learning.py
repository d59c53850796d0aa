"""What a whole catalogue teaches: its shop's own model, and the meaning of its words.

It is learnt afresh whenever the items are published, so it depends on no order of loading.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.colour.naming.fusion import Say, Witnesses, say_of, teaching
from dyelot.colour.naming.shop import Floats, fit_shop, votes_of
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.colour.naming.words import Wording, read_label
from dyelot.products.catalogues.logs import PHOTO_ID
from dyelot.products.items.labels import words_in_force
from dyelot.products.items.photos import any_seen, seen_of
from dyelot.store.shards import SpilledFrames
from dyelot.store.writer import Writer

Parts = Callable[[], Iterator[pl.DataFrame]]
"""Yields a catalogue's items `with_words`, a shard at a time, as often as it is called."""

WORDED = ["item_id", "title", "word", "title_word", *PHOTO_ID]
"""The columns of an item that its family is decided from."""

_MOST = 20_000  # items of each kind to learn from; more teach nothing new
_EVEN = np.full(len(FAMILIES), 1 / len(FAMILIES))


class Examples(NamedTuple):
    """Photos whose labels plainly name one family."""

    items: pl.DataFrame
    evidence: NDArray[np.float16]
    teaching: NDArray[np.intp]
    """That family, or -1 where the label is not to be learnt from."""
    usual: Floats
    """The mean vote of all photos, labelled or not."""

    def fitted(self, chosen: NDArray[np.bool_]) -> Floats | None:
        """Fit the shop's model to some of them."""
        chosen = chosen & (self.teaching >= 0)
        return fit_shop(self.evidence[chosen], self.teaching[chosen], self.usual)


class Words(NamedTuple):
    """The distinct values of `word` or of `title_word`, with a row of the rest for each."""

    texts: pl.Series
    wordings: list[Wording]
    say: Say

    def numbered(self) -> pl.DataFrame:
        """Return the texts, each with its `row`."""
        return self.texts.to_frame().with_row_index("row")


class Learnt(NamedTuple):
    """All that is needed to decide the family of any one item."""

    is_current: bool
    """Whether any photo has been measured by this version. Until then, photos keep their names."""
    labels: Words
    titles: Words
    shared_titles: pl.Series
    """Those of several items, which as a rule are colourways: their colour words are a name."""
    examples: Examples | None
    shop: Floats | None


def _sample(items: pl.DataFrame) -> pl.DataFrame:
    """Choose the same items however they are parted."""
    return items.bottom_k(_MOST, by=pl.col("item_id").hash()).sort("item_id")


def _usual_votes(writer: Writer, items: Parts) -> Floats:
    photos = _sample(pl.concat(_sample(part.drop_nulls("key")) for part in items()))
    seen = seen_of(writer, photos)
    return votes_of(seen.evidence).mean(axis=0) if seen.rows.height else _EVEN


def _words(
    writer: Writer, items: Parts, texts: pl.Series, wordings: list[Wording], usual: Floats
) -> Words:
    """Hear the photos of each of `texts`, which is named for the items' column."""
    heard = Witnesses(wordings, usual)
    numbered = texts.to_frame().with_row_index("row")
    for part in items() if len(texts) else ():
        seen = seen_of(writer, part.join(numbered, on=texts.name, maintain_order="left"))
        if seen.rows.height:
            heard.hear(seen.rows["row"].to_numpy(), votes_of(seen.evidence))
    return Words(texts, wordings, say_of(heard, hints=texts.name != "word"))


def _examples(writer: Writer, items: Parts, labels: Words, usual: Floats) -> Examples | None:
    plain = labels.numbered().filter([wording.family is not None for wording in labels.wordings])
    samples = (_sample(part.drop_nulls("key").join(plain, on="word")) for part in items())
    rows, evidence = seen_of(writer, _sample(pl.concat(samples)))
    if rows.is_empty():
        return None
    families = teaching(votes_of(evidence), labels.wordings, labels.say, rows["row"].to_numpy())
    return Examples(rows, evidence, families, usual)


def learn(writer: Writer, parts: Parts) -> Learnt:
    """Read the words, check them against their photos, and fit the shop's model to plain ones."""
    items = SpilledFrames(writer.changes)
    is_current = False
    for part in parts():
        is_current = is_current or any_seen(writer, part.select(PHOTO_ID))
        items.add(part.select(WORDED))
    labels, titles = (
        items.scan().select(pl.col(column).drop_nulls().unique().sort()).collect().to_series()
        for column in ("word", "title_word")
    )
    coloured_titles = items.scan().drop_nulls("title_word").select("title").collect().to_series()
    shared = coloured_titles.filter(coloured_titles.is_duplicated()).unique()

    usual = _usual_votes(writer, items.parts) if len(labels) or len(titles) else _EVEN
    own = words_in_force(writer)
    of_labels = _words(
        writer, items.parts, labels, [read_label(word, own) for word in labels], usual
    )
    of_titles = _words(writer, items.parts, titles, [read_label(word) for word in titles], usual)
    examples = _examples(writer, items.parts, of_labels, usual) if len(labels) else None
    shop = examples.fitted(np.ones(len(examples.teaching), np.bool_)) if examples else None
    return Learnt(is_current, of_labels, of_titles, shared, examples, shop)
