"""What a whole catalogue teaches: its shop's own model, and the meaning of its words.

It is learnt afresh whenever the items are published, so it depends on no order of loading.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.catalogues.logs import PHOTO_ID
from dyelot.items.labels import with_words, words_in_force
from dyelot.items.photos import any_seen, seen_of
from dyelot.naming.fusion import Say, learnt_say, support_of
from dyelot.naming.shop import Floats, fit_shop, votes_of
from dyelot.naming.vocabulary import FAMILIES
from dyelot.naming.words import Wording, read_label
from dyelot.store.writer import Writer

Parts = Callable[[], Iterator[pl.DataFrame]]
"""Yields a catalogue's items a shard at a time, as often as it is called."""

_MOST = 20_000  # items of each kind to learn from; more teach nothing new


class Examples(NamedTuple):
    """Photos whose labels plainly name one family."""

    items: pl.DataFrame
    evidence: NDArray[np.float16]
    labels: NDArray[np.intp]
    usual: Floats
    """The mean vote of all photos, labelled or not."""


class Learnt(NamedTuple):
    """All that is needed to decide the family of any one item."""

    is_current: bool
    """Whether any photo has been measured by this version. Until then, photos keep their names."""
    words: pl.Series
    wordings: list[Wording]
    say: Say
    """These two have a row for each of `words`."""
    shared_titles: pl.Series
    """Those of several items, which as a rule are colourways: their colour words are a name."""
    examples: Examples | None
    shop: Floats | None


def _sample(items: pl.DataFrame) -> pl.DataFrame:
    """Choose the same items however they are parted."""
    return items.bottom_k(_MOST, by=pl.col("item_id").hash()).sort("item_id")


def _examples(writer: Writer, parts: Parts, plain: dict[str, int]) -> Examples | None:
    photos, labelled = [], []
    for part in parts():
        items = with_words(part.select("item_id", "label", "title", *PHOTO_ID)).drop_nulls("key")
        photos.append(_sample(items))
        labelled.append(_sample(items.filter(pl.col("word").is_in(list(plain)))))
    everything = seen_of(writer, _sample(pl.concat(photos)))
    if everything.rows.is_empty():
        return None
    items, evidence = seen_of(writer, _sample(pl.concat(labelled)))
    labels = np.array([plain[word] for word in items["word"]], np.intp)
    return Examples(items, evidence, labels, votes_of(everything.evidence).mean(axis=0))


def _support(
    writer: Writer, parts: Parts, words: pl.DataFrame, usual: Floats, shop: Floats | None
) -> tuple[Floats, NDArray[np.intp]]:
    """Sum the photos' support for each meaning of the `words` that are `open`, and count them."""
    support = np.zeros((words.height, len(FAMILIES)))
    photos = np.zeros(words.height, np.intp)
    unsettled = words.with_row_index("row").filter("open")
    for part in parts() if unsettled.height else ():
        items = with_words(part.select("label", "title", *PHOTO_ID))
        seen = seen_of(writer, items.join(unsettled, on="word", maintain_order="left"))
        if seen.rows.height:
            rows = seen.rows["row"].to_numpy()
            np.add.at(support, rows, support_of(votes_of(seen.evidence, shop), usual))
            np.add.at(photos, rows, 1)
    return support, photos


def learn(writer: Writer, parts: Parts) -> Learnt:
    """Read the labels, fit the shop's model to the plain ones, and learn the others' meanings."""
    is_current = False
    labels, titles = [pl.Series("word", [], pl.String)], [pl.Series("title", [], pl.String)]
    for part in parts():
        is_current = is_current or any_seen(writer, part.select(PHOTO_ID))
        items = with_words(part.select("label", "title"))
        labels.append(items["word"].drop_nulls().unique())
        titles.append(items.drop_nulls("title_word")["title"])
    words, all_titles = pl.concat(labels).unique().sort(), pl.concat(titles)
    own = words_in_force(writer)
    wordings = [read_label(word, own) for word in words]
    plain = {
        word: FAMILIES.index(wording.family)
        for word, wording in zip(words, wordings, strict=True)
        if wording.family
    }

    examples = _examples(writer, parts, plain) if is_current and len(words) else None
    shop = None
    support, photos = np.zeros((len(words), len(FAMILIES))), np.zeros(len(words), np.intp)
    if examples is not None:
        shop = fit_shop(examples.evidence, examples.labels, examples.usual)
        opened = words.to_frame().with_columns(open=pl.Series([w.is_open for w in wordings]))
        support, photos = _support(writer, parts, opened, examples.usual, shop)
    say = learnt_say(wordings, support, photos)
    shared = all_titles.filter(all_titles.is_duplicated()).unique()
    return Learnt(is_current, words, wordings, say, shared, examples, shop)
