"""Measure what a shop's own labels add for its unlabelled items."""

import numpy as np
import polars as pl

from dyelot.feedback.summary import counted
from dyelot.items.learning import Examples, Learnt
from dyelot.naming.shop import LEAST_LABELS, fit_shop, votes_of

_FOLDS = 5
_SHOWN = 5  # labels that were not understood


def gain_from_labels(learnt: Learnt) -> dict[str, str]:
    """Return facts for the summary."""
    examples = learnt.examples
    count = 0 if examples is None else len(examples.labels)
    facts = {"Labelled items": f"{count:,}"}
    if examples is None or learnt.shop is None:
        lack = f"nothing to add, with under {LEAST_LABELS} photos that have a plain colour word"
        return facts | {"Model": lack}
    before = np.mean(votes_of(examples.evidence).argmax(axis=1) == examples.labels)
    after = _cross_validated(examples)
    return facts | {
        "Family right": (
            f"{before:.1%} from the photo alone, {after:.1%} with the other items' labels "
            f"({100 * (after - before):+.1f} points, cross-validated by style)"
        ),
        "Model": "learnt from the labels, as by every run",
    }


def _cross_validated(examples: Examples) -> float:
    """Hold out each fold of titles in turn, or of items if there are too few titles."""
    styles = examples.items.select(pl.coalesce("title", "item_id").rank("dense")).to_series()
    numbers = styles.to_numpy() if styles.n_unique() >= _FOLDS else np.arange(len(styles))
    folds = np.random.default_rng(0).permutation(numbers.max() + 1)[numbers] % _FOLDS
    right = 0
    for held in (folds == fold for fold in range(_FOLDS)):
        shop = fit_shop(examples.evidence[~held], examples.labels[~held], examples.usual)
        found = votes_of(examples.evidence[held], shop).argmax(axis=1)
        right += int(np.count_nonzero(found == examples.labels[held]))
    return right / len(folds)


def unread_labels(learnt: Learnt) -> list[str]:
    """Say which labels name no colour that is known, or that their photos agree on."""
    unread = learnt.words.filter(~learnt.say.telling)
    if unread.is_empty():
        return []
    examples = ", ".join(map(repr, unread[:_SHOWN]))
    return [
        f"No family is known for {counted(len(unread), 'word')}, such as {examples}. "
        "Add your own under [calibrate.words]."
    ]
