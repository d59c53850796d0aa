"""Report on a shop's labels: what they add for unlabelled items, and which do not count."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.colour.naming.shop import LEAST_LABELS, votes_of
from dyelot.feedback.summary import pluralise
from dyelot.products.items.learning import Examples, Learnt

_FOLDS = 5
_SHOWN = 5  # labels that were not understood


def gain_from_labels(learnt: Learnt) -> dict[str, str]:
    """Return facts for the summary."""
    examples = learnt.examples
    if not learnt.is_current:
        return {"Model": "nothing to add until a catalogue run has measured some photos"}
    facts = {"Labelled items": f"{examples.items.height if examples else 0:,}"}
    if examples is None or learnt.shop is None:
        lack = f"nothing to add, with under {LEAST_LABELS} photos that have a plain, credible label"
        return facts | {"Model": lack}
    labels = learnt.labels.say.weights.argmax(axis=1)[examples.items["row"].to_numpy()]
    before = np.mean(votes_of(examples.evidence).argmax(axis=1) == labels)
    after = np.mean(_cross_validated(examples) == labels)
    return facts | {
        "Family right": (
            f"{before:.1%} from the photo alone, {after:.1%} with the other items' labels "
            f"({100 * (after - before):+.1f} points, cross-validated by style)"
        ),
        "Model": "learnt from the labels, as by every run",
    }


def _cross_validated(examples: Examples) -> NDArray[np.intp]:
    """Hold out each fold of titles in turn, or of items if there are too few titles."""
    styles = examples.items.select(pl.coalesce("title", "item_id").rank("dense")).to_series()
    numbers = styles.to_numpy() if styles.n_unique() >= _FOLDS else np.arange(len(styles))
    folds = np.random.default_rng(0).permutation(numbers.max() + 1)[numbers] % _FOLDS
    found = np.empty(len(folds), np.intp)
    for held in (folds == fold for fold in range(_FOLDS)):
        found[held] = votes_of(examples.evidence[held], examples.fitted(~held)).argmax(axis=1)
    return found


def unread_labels(learnt: Learnt) -> list[str]:
    """Say which labels name no colour that is known, or that their photos agree on."""
    unread = learnt.labels.texts.filter(~learnt.labels.say.telling)
    if unread.is_empty():
        return []
    examples = ", ".join(map(repr, unread[:_SHOWN]))
    return [
        f"No family is known for {pluralise(len(unread), 'word')}, such as {examples}. "
        "Add your own under [calibrate.words]."
    ]


def distrusted_labels(learnt: Learnt) -> list[str]:
    """Say which labels so many of their own photos contradict that they do not count."""
    distrusted = learnt.labels.texts.filter(learnt.labels.say.distrusted)
    if distrusted.is_empty():
        return []
    examples = ", ".join(map(repr, distrusted[:_SHOWN]))
    return [
        f"The photos decide in place of {pluralise(len(distrusted), 'label')}, such as {examples}, "
        "since many of their own photos contradict them. Check the listing's colour column."
    ]
