"""Decide items' families from their photos and their words together."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.colour.naming.fusion import Say, Witnesses, decide, say_of
from dyelot.colour.naming.shop import Floats, as_confidence, votes_of
from dyelot.colour.naming.vocabulary import FAMILIES, PLAIN_SHADED
from dyelot.colour.naming.words import read_label
from dyelot.products.items.labels import uses_labels
from dyelot.products.items.learning import WORDED, Learnt
from dyelot.products.items.photos import named, photo_palettes, seen_of
from dyelot.store.writer import Writer

PHOTO, LABEL, TITLE, CALIBRATION = "photo", "label", "title", "calibration"
"""What decided a family: the photo, unless one of the others changed its answer."""
_FAMILIES = pl.Series(FAMILIES)
_LAST_NAME = 0.6  # the weight of an old photo's last family, beside what its palette suggests
_SOFTNESS = 4.0  # the distance from a family at which a colour suggests it e times less


class Coloured(NamedTuple):
    """Some items' colours, as photos and words give them."""

    items: pl.DataFrame
    """With `label_family` and `label_probability` where a label lost."""
    palettes: pl.DataFrame


def colour_items(writer: Writer, items: pl.DataFrame, learnt: Learnt) -> Coloured:
    """Return a row for each of `items`, and the palettes of those with a photo."""
    colours = photo_palettes(writer, items)
    palettes = colours.drop_nulls("share")
    if learnt.is_current:
        palettes = _with_old_shades_merged(palettes)
    items = _with_photos_answers(items.select(WORDED), colours)
    decided = _decided(writer, _to_decide(items, learnt, uses_labels(writer)), palettes, learnt)
    items = items.update(decided.select("item_id", "confidence", "colour_source"), on="item_id")
    palettes = _renamed(palettes, decided)
    main = palettes.filter("main").select("item_id", "family", "shade", "hex", "multicolour")
    by_label_alone = decided.filter(has_photo=False).select(
        "item_id", "family", shade=pl.coalesce("worded_shade", "family")
    )
    looks = pl.concat([main, by_label_alone], how="diagonal")
    lost = decided.select("item_id", "label_family", "label_probability")
    items = items.select("item_id", "photo_family", "confidence", "pattern", "colour_source")
    return Coloured(items.join(looks, "item_id", "left").join(lost, "item_id", "left"), palettes)


def _with_old_shades_merged(palettes: pl.DataFrame) -> pl.DataFrame:
    """Else items that an earlier model called jet would seem to fall, as plain black rose."""
    too_fine = pl.col("confidence").is_null() & pl.col("family").is_in(PLAIN_SHADED)
    return palettes.with_columns(shade=pl.when(too_fine).then("family").otherwise("shade"))


def _with_photos_answers(items: pl.DataFrame, colours: pl.DataFrame) -> pl.DataFrame:
    has_photo = pl.col("share").is_not_null()
    answers = colours.filter(pl.col("main") | ~has_photo).select(
        *("item_id", "pattern", "confidence"),
        last_family="family",
        photo_family=pl.coalesce("photo_family", "family"),
        colour_source=pl.when(has_photo).then(pl.col("colour_source").fill_null(PHOTO)),
        has_photo=has_photo,
    )
    items = items.join(answers, on="item_id", how="left", maintain_order="left")
    return items.with_columns(pl.col("has_photo").fill_null(False))


def _to_decide(items: pl.DataFrame, learnt: Learnt, labels_count: bool) -> pl.DataFrame:
    """Return the items about which there is more to go on than the photo's own answer."""
    is_shared = pl.col("title").is_in(learnt.shared_titles.implode())
    items = items.with_columns(
        title_word=pl.when(~is_shared & pl.col("has_photo")).then("title_word")
    )
    has_words = pl.col("word").is_not_null() | pl.col("title_word").is_not_null()
    has_more = has_words | (pl.col("has_photo") & (learnt.shop is not None))
    may_change = pl.when("has_photo").then(learnt.is_current).otherwise(labels_count)
    return items.filter(has_more, may_change)


def _votes(
    writer: Writer, items: pl.DataFrame, palettes: pl.DataFrame, learnt: Learnt
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return each item's votes, even ones without a photo, and whether the network gave them."""
    votes = np.full((items.height, len(FAMILIES)), 1 / len(FAMILIES))
    is_seen = np.zeros(items.height, np.bool_)
    photos = items.with_row_index("row").filter("has_photo")
    if photos.is_empty():
        return votes, is_seen
    seen = seen_of(writer, photos)
    if seen.rows.height:
        rows = seen.rows["row"].to_numpy()
        votes[rows], is_seen[rows] = votes_of(seen.evidence, learnt.shop), True
    old = photos.join(seen.rows, on="row", how="anti", maintain_order="left")
    if old.height:
        votes[old["row"].to_numpy()] = _votes_by_palette(old, palettes)
    return votes, is_seen


def _votes_by_palette(items: pl.DataFrame, palettes: pl.DataFrame) -> Floats:
    """Stand in for the network where a photo was measured by an earlier one, and is gone."""
    from dyelot.colour.naming.textbook import family_distances  # numba

    numbered = items.select("item_id").with_row_index("row")
    colours = numbered.join(palettes, on="item_id", maintain_order="left_right")
    lab = colours.select("lab_l", "lab_a", "lab_b").to_numpy(order="c", writable=True)
    chances = votes_of(-family_distances(lab) / _SOFTNESS)
    votes: Floats = _LAST_NAME * (items["last_family"].to_numpy()[:, None] == np.array(FAMILIES))
    shares = (1 - _LAST_NAME) * colours["share"].to_numpy()[:, None]
    np.add.at(votes, colours["row"].to_numpy(), shares * chances)
    return votes


def _say(items: pl.DataFrame, learnt: Learnt) -> tuple[Say, pl.DataFrame]:
    """Return what each item's label says, or else its title. Adds `by_title`, and the shade named.

    Labels, titles and a last row that says nothing are stacked, and each item takes one row.
    """
    labels, titles, nothing = learnt.labels, learnt.titles, read_label("")
    silence = say_of(Witnesses([nothing], np.ones(len(FAMILIES))))
    stacked = Say._make(map(np.concatenate, zip(labels.say, titles.say, silence, strict=True)))
    shades = [wording.shade for wording in (*labels.wordings, *titles.wordings, nothing)]

    of_labels = labels.numbered().filter(labels.say.telling).rename({"row": "of_label"})
    of_titles = titles.numbered().filter(~titles.say.distrusted)
    of_titles = of_titles.select("title_word", of_title=pl.col("row") + len(labels.texts))
    items = items.join(of_labels, on="word", how="left", maintain_order="left")
    items = items.join(of_titles, on="title_word", how="left", maintain_order="left")
    rows = items.select(pl.coalesce("of_label", "of_title", len(shades) - 1)).to_series()
    return stacked.take(rows.to_numpy()), items.with_columns(
        by_title=pl.col("of_label").is_null(),
        worded_shade=pl.Series([s and s.name for s in shades], dtype=pl.String).gather(rows),
        shades_family=pl.Series([s and s.family for s in shades], dtype=pl.String).gather(rows),
    )


def _decided(
    writer: Writer, items: pl.DataFrame, palettes: pl.DataFrame, learnt: Learnt
) -> pl.DataFrame:
    """Return the items that get a family, with how it was decided."""
    votes, is_seen = _votes(writer, items, palettes, learnt)
    say, items = _say(items, learnt)
    decision = decide(votes, say)
    is_lost = ~decision.followed & say.is_firm & say.telling
    items = items.with_columns(
        number=decision.families,
        family=_FAMILIES.gather(decision.families),
        confidence=as_confidence(decision.confidence),
        followed=decision.followed,
        is_seen=is_seen,
        is_lost=is_lost,
        label_family=_FAMILIES.gather(say.weights.argmax(axis=1)),
        label_probability=(votes * (say.weights > 0)).sum(axis=1),
    )
    by_words = pl.when("by_title").then(pl.lit(TITLE)).otherwise(pl.lit(LABEL))
    source = (
        pl.when(pl.col("has_photo"), pl.col("family") == pl.col("photo_family"))
        .then(pl.lit(PHOTO))
        .when("followed")
        .then(by_words)
        .otherwise(pl.lit(CALIBRATION))
    )
    fits = pl.col("followed") & (pl.col("shades_family") == pl.col("family"))
    return items.filter(pl.col("has_photo") | pl.col("followed")).with_columns(
        pl.when("is_lost").then(pl.col("label_family", "label_probability")).name.keep(),
        confidence=pl.when(pl.col("is_seen") | pl.col("followed")).then("confidence"),
        worded_shade=pl.when(fits).then("worded_shade"),
        colour_source=source,
    )


def _renamed(palettes: pl.DataFrame, decided: pl.DataFrame) -> pl.DataFrame:
    """Give the family to the colour that it fits, with a worded shade where photos tell none."""
    changed = decided.filter(pl.col("family") != pl.col("last_family")).sort("item_id")
    if changed.height:
        own = palettes.join(changed, on="item_id", how="semi", maintain_order="left")
        names = named(own, changed["number"].to_numpy(writable=True))
        columns = ("item_id", "rank", "family", "shade", "name", "main")
        palettes = palettes.update(names.select(columns), on=["item_id", "rank"])
    worded = decided.filter(pl.col("family").is_in(PLAIN_SHADED)).drop_nulls("worded_shade")
    shades = worded.select("item_id", main=True, shade="worded_shade")
    return palettes.update(shades, on=["item_id", "main"])
