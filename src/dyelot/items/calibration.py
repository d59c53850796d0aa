"""Learn a retailer's lighting and naming from the items that carry its own colour words."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from dyelot.errors import InputError, suggestion
from dyelot.feedback.summary import counted
from dyelot.items.photos import evidence_of, model_path, own_model, photo_colours
from dyelot.items.publish import read_catalogue
from dyelot.naming import model
from dyelot.naming.fit import Photos, fit
from dyelot.naming.textbook import Indices
from dyelot.naming.vocabulary import FAMILIES, family_of_label
from dyelot.numeric.clustering import Floats
from dyelot.store.writer import Writer

_LEAST, _MOST = 30, 100_000  # labelled items; more than the most teach nothing new
_FOLDS = 5


class Trial(NamedTuple):
    """Each photo as judged by a model that was not fitted to its style."""

    families: Indices
    votes: Floats


def adjust(base: model.Weights, photos: Photos) -> model.Weights:
    """Fit `base` to a shop. The fewer the labels, the less it may move."""
    steps = int(np.clip(5 * math.sqrt(len(photos.labels)), 120, 500))
    with threadpool_limits(1):  # products this small are slower on several threads
        return fit(photos, steps=steps, rate=0.003, start=base)


def cross_validate(base: model.Weights, photos: Photos, styles: Indices) -> Trial:
    """Hold out each fold of styles in turn."""
    folds = np.random.default_rng(0).permutation(styles.max() + 1)[styles] % _FOLDS
    trial = Trial(np.empty(len(styles), np.intp), np.empty((len(styles), len(FAMILIES))))
    for fold in np.unique(folds):
        held = np.flatnonzero(folds == fold)
        weights = adjust(base, photos.take(np.flatnonzero(folds != fold)))
        families, main, trial.votes[held] = model.judge(weights, *photos.take(held)[:2])
        trial.families[held] = families[main]
    return trial


def labelled_items(writer: Writer, words: dict[str, str]) -> tuple[pl.DataFrame, list[str]]:
    own = {word.strip().casefold(): family.casefold() for word, family in words.items()}
    for family in set(own.values()) - {*FAMILIES, ""}:
        raise InputError(f"[calibrate] words: no family {family!r}. {suggestion(family, FAMILIES)}")
    items = pl.concat(part.items.drop_nulls(["key", "label"]) for part in read_catalogue(writer))
    meanings = {label: family_of_label(label, own) or None for label in items["label"].unique()}
    items = items.with_columns(
        label_family=pl.col("label").replace_strict(meanings, default=None, return_dtype=pl.String)
    )
    unread = items.filter(pl.col("label_family").is_null()).group_by("label").len()
    unread = unread.sort("len", "label", descending=[True, False])
    notes = [
        f"{counted(int(unread['len'].sum()), 'label')} named no one family, such as "
        f"{', '.join(map(repr, unread['label'][:5]))}. Add your own under [calibrate.words]."
    ][: unread.height]
    items = items.drop_nulls("label_family")
    if items.height < _LEAST:
        raise InputError(
            f"calibration needs {_LEAST} items with a photo and a colour word, and the store has "
            f"{items.height}. Load a listing with a `label` column. {' '.join(notes)}".strip()
        )
    return items.sample(min(items.height, _MOST), seed=0).sort("item_id"), notes


def learn(writer: Writer, run: int, items: pl.DataFrame) -> dict[str, str]:
    colours = photo_colours(writer, items, evidence=True)
    evidence, starts = evidence_of(colours)
    labels = np.array([FAMILIES.index(family) for family in items["label_family"]])
    photos, base = Photos.of(evidence, np.diff(starts), labels), model.shipped()
    styles = items.select(pl.coalesce("title", "item_id").rank("dense") - 1).to_series().to_numpy()
    styles = styles.astype(np.intp) if styles.max() >= _FOLDS else np.arange(items.height)
    families, main, votes = model.judge(base, *photos[:2])
    plain, tried = Trial(families[main], votes), cross_validate(base, photos, styles)
    before, after = plain.families == labels, tried.families == labels
    # Kept only if its net wins are more than the standard error of as many coin tosses.
    helps = after.sum() - before.sum() > math.sqrt(np.count_nonzero(before != after))
    if helps:
        with writer.changes.stage(model_path(writer, run)).open("wb") as file:
            np.savez(file, allow_pickle=False, **adjust(base, photos))
    doubts = _disagreements(items, tried if helps else plain, labels, colours["hex"].gather(main))
    doubts = doubts.join(
        writer.changes.read("items").filter(colour_source="photo").select("item_id").collect(),
        on="item_id",
        how="semi",
        maintain_order="left",
    )
    writer.changes.publish("disagreements", doubts)
    other = "the earlier calibration" if own_model(writer) else "the shipped model"
    return {
        "Labelled items": f"{items.height:,}",
        "Family right": (
            f"{before.mean():.1%} with the shipped model, {after.mean():.1%} calibrated "
            f"({100 * (after.mean() - before.mean()):+.1f} points, cross-validated by style)"
        ),
        "Model": "kept, and the tables republished" if helps else f"no clear gain: {other} stays",
        "Disagreements": f"{doubts.height:,}, the surest first, in the table `disagreements`",
    }


def _disagreements(
    items: pl.DataFrame, trial: Trial, labels: Indices, codes: pl.Series
) -> pl.DataFrame:
    return (
        items.with_columns(
            family=pl.Series(FAMILIES).gather(trial.families),
            hex=codes,
            label_probability=pl.Series(trial.votes[np.arange(len(labels)), labels]),
        )
        .filter(pl.col("family") != pl.col("label_family"))
        .sort("label_probability", "item_id")
    )
