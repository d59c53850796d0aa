"""Report how much a shop's labels improve its families, and which labels are not used."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.colour.naming.shop_model import MIN_LABELS, family_probabilities
from dyelot.feedback.summary import pluralise
from dyelot.products.items.learning import CatalogueModel, TrainingExamples

_FOLDS = 5
_MAX_LABELS_SHOWN = 5  # as examples in a note


def describe_accuracy_gain(model: CatalogueModel) -> dict[str, str]:
    """Return summary facts on how much a shop's own labels improve the colour families of photos.

    Accuracy is the share of the labelled photos whose predicted family is their label's family. It
    is given without and with the shop's model, which adapts the classifier to those labels. The
    second figure is cross-validated. If no model was fitted, the facts say why.
    """
    examples = model.examples
    if not model.has_current_photos:
        return {
            "Model": (
                "not fitted, since this version of dyelot has not measured any photo yet. "
                "Run `dyelot catalogue` first."
            )
        }
    facts = {"Labelled items": f"{examples.items.height if examples else 0:,}"}
    if examples is None or model.shop_weights is None:
        return facts | {
            "Model": (
                f"not fitted, since fewer than {MIN_LABELS} photos have a label that names one "
                "colour family and that the photo does not contradict"
            )
        }
    family_of_label = model.labels.word_evidence.weights.argmax(axis=1)
    label_families = family_of_label[examples.items["row"].to_numpy()]
    accuracy_before = np.mean(
        family_probabilities(examples.evidence).argmax(axis=1) == label_families
    )
    accuracy_after = np.mean(_cross_validated_families(examples) == label_families)
    gain_points = 100 * (accuracy_after - accuracy_before)
    return facts | {
        "Family right": (
            f"{accuracy_before:.1%} from the photo alone, {accuracy_after:.1%} after learning from "
            f"other items' colour labels ({gain_points:+.1f} points, cross-validated by style)"
        ),
        "Model": "fitted to your colour labels. Every catalogue run does this automatically.",
    }


def _cross_validated_families(examples: TrainingExamples) -> NDArray[np.intp]:
    """Predict each labelled photo's colour family index by grouped k-fold cross-validation.

    Each fold refits the shop's model, which adapts the family classifier to the shop's labels.
    Items with the same title are taken to be one style and are held out together. If there are
    fewer styles than folds, single items are held out instead.
    """
    styles = examples.items.select(pl.coalesce("title", "item_id").rank("dense")).to_series()
    groups = styles.to_numpy() if styles.n_unique() >= _FOLDS else np.arange(len(styles))
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    predicted = np.empty(len(folds), np.intp)
    for held_out in (folds == fold for fold in range(_FOLDS)):
        shop_weights = examples.fit(~held_out)
        predicted[held_out] = family_probabilities(
            examples.evidence[held_out], shop_weights
        ).argmax(axis=1)
    return predicted


def describe_unknown_labels(model: CatalogueModel) -> list[str]:
    """Return a note about the labels whose colour family is unknown, if there are any.

    Such a label has no known colour word, and its items' photos do not agree on a family either.
    """
    unknown = model.labels.texts.filter(~model.labels.word_evidence.names_a_family)
    if unknown.is_empty():
        return []
    examples = ", ".join(map(repr, unknown[:_MAX_LABELS_SHOWN]))
    return [
        f"No colour family is known for {pluralise(len(unknown), 'label')}, such as {examples}. "
        "Items with such a label take their family from their photo or title. You can give each "
        "label a family under [calibrate.words] in the settings."
    ]


def describe_distrusted_labels(model: CatalogueModel) -> list[str]:
    """Return a note about the labels that are overruled because many photos contradict them."""
    distrusted = model.labels.texts.filter(model.labels.word_evidence.distrusted)
    if distrusted.is_empty():
        return []
    examples = ", ".join(map(repr, distrusted[:_MAX_LABELS_SHOWN]))
    return [
        f"For {pluralise(len(distrusted), 'colour label')}, such as {examples}, many of the items' "
        "photos show a different colour, so those items take their colour family from their photos "
        "instead. Check the listing's colour column."
    ]
