"""Decide each item's colour family by combining its photo with its label or title."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.colour.naming.fusion import WordEvidence, WordPhotoStats, decide_families, weigh_words
from dyelot.colour.naming.shop_model import Floats, as_confidence, family_probabilities
from dyelot.colour.naming.vocabulary import FAMILIES, FAMILIES_WITHOUT_PHOTO_SHADES
from dyelot.colour.naming.words import parse_label
from dyelot.products.items.labels import uses_labels
from dyelot.products.items.learning import FAMILY_INPUT_COLUMNS, CatalogueModel
from dyelot.products.items.photos import (
    photo_palettes,
    read_classifier_evidence,
    with_palette_names,
)
from dyelot.store.writer import Writer

PHOTO, LABEL, TITLE, CALIBRATION = "photo", "label", "title", "calibration"
"""Values of `colour_source`. The source is the photo, unless another source changed the family."""
_FAMILIES = pl.Series(FAMILIES)
# For a photo that only an earlier version measured: the weight of the family that it was last
# given. The colours of its palette have the rest of the weight.
_LAST_FAMILY_WEIGHT = 0.6
# A family that is this much further from a colour is e times less likely.
_SOFTMAX_TEMPERATURE = 4.0


class ItemColours(NamedTuple):
    """Items' colours from their photos, labels and titles, before corrections and measurements."""

    items: pl.DataFrame
    """One row per item. `label_family` and `label_probability` are set if a label was overruled."""
    palettes: pl.DataFrame
    """One row per colour of each item that has a measured photo."""


def decide_item_colours(writer: Writer, items: pl.DataFrame, model: CatalogueModel) -> ItemColours:
    """Decide each item's colour family (blue), shade (navy) and hex code.

    The evidence is the item's photo, and its label (the shop's name for its colour) or its title.
    The result has a row for each of `items`, and a palette for each item with a measured photo. An
    item with a label but no photo can get a family and a shade, but no hex code.
    """
    colours = photo_palettes(writer, items)
    palettes = colours.drop_nulls("share")
    if model.has_current_photos:
        palettes = _merge_old_black_and_white_shades(palettes)
    items = _with_photo_predictions(items.select(FAMILY_INPUT_COLUMNS), colours)
    candidates = _items_whose_family_may_change(items, model, uses_labels(writer))
    decided = _decide_families(writer, candidates, palettes, model)
    items = items.update(decided.select("item_id", "confidence", "colour_source"), on="item_id")
    palettes = _rename_palette_colours(palettes, decided)
    main = palettes.filter("main").select("item_id", "family", "shade", "hex", "multicolour")
    by_label_alone = decided.filter(has_photo=False).select(
        "item_id", "family", shade=pl.coalesce("text_shade", "family")
    )
    main_colours = pl.concat([main, by_label_alone], how="diagonal")
    overruled_labels = decided.select("item_id", "label_family", "label_probability")
    items = items.select("item_id", "photo_family", "confidence", "pattern", "colour_source")
    items = items.join(main_colours, "item_id", "left").join(overruled_labels, "item_id", "left")
    return ItemColours(items, palettes)


def _merge_old_black_and_white_shades(palettes: pl.DataFrame) -> pl.DataFrame:
    """Rename old shades of black and white, such as jet and ivory, to plain "black" and "white".

    An earlier naming model gave these shades, but the current model does not split these families
    into shades. If the old shades stayed, trends would show a shade such as jet falling while plain
    black rose. The earlier model's colours are the ones with no `confidence`.
    """
    is_old_shade = pl.col("confidence").is_null() & pl.col("family").is_in(
        FAMILIES_WITHOUT_PHOTO_SHADES
    )
    return palettes.with_columns(shade=pl.when(is_old_shade).then("family").otherwise("shade"))


def _with_photo_predictions(items: pl.DataFrame, colours: pl.DataFrame) -> pl.DataFrame:
    """Add each item's colour family, pattern and confidence from its photo, and `has_photo`.

    `colours` comes from `photo_palettes`, with a row for each colour of each photo. Two columns
    give a colour family, such as blue:

    - `photo_family` is the family that the photo alone suggests.
    - `last_family` is the stored family of the photo's `main` colour. It is the same, unless a
      repair of the store copied it from an item that took its family from the shop's colour label.
    """
    has_photo = pl.col("share").is_not_null()
    predictions = colours.filter(pl.col("main") | ~has_photo).select(
        *("item_id", "pattern", "confidence"),
        last_family="family",
        photo_family=pl.coalesce("photo_family", "family"),
        colour_source=pl.when(has_photo).then(pl.col("colour_source").fill_null(PHOTO)),
        has_photo=has_photo,
    )
    items = items.join(predictions, on="item_id", how="left", maintain_order="left")
    return items.with_columns(pl.col("has_photo").fill_null(False))


def _items_whose_family_may_change(
    items: pl.DataFrame, model: CatalogueModel, store_uses_labels: bool
) -> pl.DataFrame:
    """Return the items whose colour family could differ from the one that their photo suggests.

    The family can be changed by the shop's colour label (`word`), by the title's colour words
    (`title_word`), or by a classifier fitted to the shop's labels (`model.shop_weights`).
    `title_word` is cleared if the item has no photo, or if other items share its title.

    Two rules let a store from an older dyelot keep its colours:

    - Items with a photo are left out until this version of dyelot has measured some photo.
    - Items without a photo are left out unless `store_uses_labels`.
    """
    is_shared = pl.col("title").is_in(model.shared_titles.implode())
    items = items.with_columns(
        title_word=pl.when(~is_shared & pl.col("has_photo")).then("title_word")
    )
    has_words = pl.col("word").is_not_null() | pl.col("title_word").is_not_null()
    has_extra_evidence = has_words | (pl.col("has_photo") & (model.shop_weights is not None))
    may_change = pl.when("has_photo").then(model.has_current_photos).otherwise(store_uses_labels)
    return items.filter(has_extra_evidence, may_change)


def _photo_probabilities(
    writer: Writer, items: pl.DataFrame, palettes: pl.DataFrame, model: CatalogueModel
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return each item's colour family probabilities from its photo, and a mask of their source.

    The shapes are (items, families) and (items,). The mask is true where the current family
    classifier gave the probabilities. For a photo that the classifier has not seen, they are
    estimated from the palette. An item without a photo has uniform probabilities.
    """
    probabilities = np.full((items.height, len(FAMILIES)), 1 / len(FAMILIES))
    from_classifier = np.zeros(items.height, np.bool_)
    photos = items.with_row_index("row").filter("has_photo")
    if photos.is_empty():
        return probabilities, from_classifier
    classified = read_classifier_evidence(writer, photos)
    if classified.rows.height:
        rows = classified.rows["row"].to_numpy()
        probabilities[rows] = family_probabilities(classified.evidence, model.shop_weights)
        from_classifier[rows] = True
    old_photos = photos.join(classified.rows, on="row", how="anti", maintain_order="left")
    if old_photos.height:
        rows = old_photos["row"].to_numpy()
        probabilities[rows] = _probabilities_from_palettes(old_photos, palettes)
    return probabilities, from_classifier


def _probabilities_from_palettes(items: pl.DataFrame, palettes: pl.DataFrame) -> Floats:
    """Estimate colour family probabilities from items' palettes, with shape (items, families).

    This replaces the family classifier for photos that an earlier version of dyelot measured and
    that are no longer available. The estimate mixes the family that the item was last given
    (`last_family`) with a softmax of each palette colour's negative distances from the families,
    weighted by the colour's share.
    """
    from dyelot.colour.naming.reference_colours import (
        family_distances,  # loads numba, which is slow
    )

    numbered = items.select("item_id").with_row_index("row")
    colours = numbered.join(palettes, on="item_id", maintain_order="left_right")
    lab = colours.select("lab_l", "lab_a", "lab_b").to_numpy(order="c", writable=True)
    colour_probabilities = family_probabilities(-family_distances(lab) / _SOFTMAX_TEMPERATURE)
    is_last_family = items["last_family"].to_numpy()[:, None] == np.array(FAMILIES)
    probabilities: Floats = _LAST_FAMILY_WEIGHT * is_last_family
    colour_weights = (1 - _LAST_FAMILY_WEIGHT) * colours["share"].to_numpy()[:, None]
    np.add.at(probabilities, colours["row"].to_numpy(), colour_weights * colour_probabilities)
    return probabilities


def _look_up_word_evidence(
    items: pl.DataFrame, model: CatalogueModel
) -> tuple[WordEvidence, pl.DataFrame]:
    """Return how strongly each item's colour label, or else its title, points to each family.

    `items` has the shop's colour label in `word`, and the title's colour words in `title_word`. The
    title is used only if the label names no colour family, and is ignored if too many photos
    contradict its words (`distrusted`).

    The `WordEvidence` has one row for each item. The items are returned too, with these columns:

    - `by_title` is true if the label names no family.
    - `text_shade` is the shade that the label or title names, such as navy.
    - `text_shade_family` is the family of that shade, such as blue.
    """
    # Stack the rows of all labels, all titles and one blank text. Each item then picks one row.
    labels, titles, blank = model.labels, model.titles, parse_label("")
    no_evidence = weigh_words(WordPhotoStats([blank], np.ones(len(FAMILIES))))
    fields = zip(labels.word_evidence, titles.word_evidence, no_evidence, strict=True)
    stacked = WordEvidence._make(map(np.concatenate, fields))
    shades = [parsed.shade for parsed in (*labels.parsed, *titles.parsed, blank)]
    blank_row = len(shades) - 1

    label_rows = labels.with_row_numbers().filter(labels.word_evidence.names_a_family)
    label_rows = label_rows.rename({"row": "label_row"})
    title_rows = titles.with_row_numbers().filter(~titles.word_evidence.distrusted)
    title_rows = title_rows.select("title_word", title_row=pl.col("row") + len(labels.texts))
    items = items.join(label_rows, on="word", how="left", maintain_order="left")
    items = items.join(title_rows, on="title_word", how="left", maintain_order="left")
    rows = items.select(pl.coalesce("label_row", "title_row", blank_row)).to_series()
    shade_names = pl.Series([shade and shade.name for shade in shades], dtype=pl.String)
    shade_families = pl.Series([shade and shade.family for shade in shades], dtype=pl.String)
    return stacked.take(rows.to_numpy()), items.with_columns(
        by_title=pl.col("label_row").is_null(),
        text_shade=shade_names.gather(rows),
        text_shade_family=shade_families.gather(rows),
    )


def _decide_families(
    writer: Writer, items: pl.DataFrame, palettes: pl.DataFrame, model: CatalogueModel
) -> pl.DataFrame:
    """Choose each item's colour family by Bayes' rule, from its photo and its label or title.

    A label is the shop's name for the item's colour. An item without a photo is dropped unless its
    label names a family. The other items are returned with these columns:

    - `family`, `family_index`, `confidence` and `colour_source` describe the choice.
    - `label_family` is the family that the label names, and `label_probability` is the probability
      that the photo gives to the label. Both are null unless another family was chosen, although
      the label states a colour outright (`is_firm`).
    - `text_shade` is the shade, such as navy, that the label or title names. It is null unless it
      belongs to the chosen family.
    """
    probabilities, from_classifier = _photo_probabilities(writer, items, palettes, model)
    word_evidence, items = _look_up_word_evidence(items, model)
    decision = decide_families(probabilities, word_evidence)
    label_overruled = ~decision.followed & word_evidence.is_firm & word_evidence.names_a_family
    items = items.with_columns(
        family_index=decision.families,
        family=_FAMILIES.gather(decision.families),
        confidence=as_confidence(decision.confidence),
        matches_text=decision.followed,
        from_classifier=from_classifier,
        label_overruled=label_overruled,
        label_family=_FAMILIES.gather(word_evidence.weights.argmax(axis=1)),
        label_probability=(probabilities * (word_evidence.weights > 0)).sum(axis=1),
    )
    text_source = pl.when("by_title").then(pl.lit(TITLE)).otherwise(pl.lit(LABEL))
    source = (
        pl.when(pl.col("has_photo"), pl.col("family") == pl.col("photo_family"))
        .then(pl.lit(PHOTO))
        .when("matches_text")
        .then(text_source)
        .otherwise(pl.lit(CALIBRATION))
    )
    shade_fits = pl.col("matches_text") & (pl.col("text_shade_family") == pl.col("family"))
    return items.filter(pl.col("has_photo") | pl.col("matches_text")).with_columns(
        pl.when("label_overruled").then(pl.col("label_family", "label_probability")).name.keep(),
        confidence=pl.when(pl.col("from_classifier") | pl.col("matches_text")).then("confidence"),
        text_shade=pl.when(shade_fits).then("text_shade"),
        colour_source=source,
    )


def _rename_palette_colours(palettes: pl.DataFrame, decided: pl.DataFrame) -> pl.DataFrame:
    """Rename the colours in `palettes` to agree with the colour family chosen for each item.

    `decided` has each item's chosen `family`, and the `last_family` under which its palette was
    named. Where the two differ, the colour that best fits the chosen family is moved into that
    family and becomes the main colour.

    A black or white main colour takes the shade, such as ivory, that the item's colour label or
    title names (`text_shade`), because photos cannot tell those shades apart.
    """
    changed = decided.filter(pl.col("family") != pl.col("last_family")).sort("item_id")
    if changed.height:
        colours = palettes.join(changed, on="item_id", how="semi", maintain_order="left")
        renamed = with_palette_names(colours, changed["family_index"].to_numpy(writable=True))
        columns = ("item_id", "rank", "family", "shade", "name", "main")
        palettes = palettes.update(renamed.select(columns), on=["item_id", "rank"])
    with_shade = decided.filter(pl.col("family").is_in(FAMILIES_WITHOUT_PHOTO_SHADES)).drop_nulls(
        "text_shade"
    )
    shades = with_shade.select("item_id", main=True, shade="text_shade")
    return palettes.update(shades, on=["item_id", "main"])
