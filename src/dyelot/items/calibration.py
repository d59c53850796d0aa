"""Learn a retailer's lighting and naming from the items that carry its own colour words."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from dyelot.catalogues.derive import read_catalogue
from dyelot.catalogues.logs import PHOTO_ID
from dyelot.errors import InputError
from dyelot.feedback.summary import counted
from dyelot.items.labels import with_label_family
from dyelot.items.namer import KEPT, NO_GAIN, calibration_in_force, evidence_of, weights_file
from dyelot.items.photos import with_evidence
from dyelot.naming import model
from dyelot.naming.fit import Photos, fit
from dyelot.naming.textbook import Indices
from dyelot.naming.vocabulary import FAMILIES
from dyelot.numeric.clustering import Floats
from dyelot.store.ledger import Run
from dyelot.store.trials import TRIALS
from dyelot.store.writer import Writer

_LEAST, _MOST = 30, 100_000  # labelled items; more than the most teach nothing new
_FOLDS = 5
_STEPS_A_ROOT, _LEAST_STEPS, _MOST_STEPS = 5, 120, 500  # by the square root of the labels
_RATE = 0.003
_SHOWN = 5  # labels that were not understood


class Labelled(NamedTuple):
    """The items to learn from, by id."""

    colours: pl.DataFrame
    """A row a colour, with its item's columns."""
    notes: list[str]

    @property
    def items(self) -> pl.DataFrame:
        """A row an item, with its first colour."""
        return self.colours.filter(rank=1)

    def photos(self) -> Photos:
        evidence, starts = evidence_of(self.colours)
        labels = np.array([FAMILIES.index(family) for family in self.items["label_family"]])
        return Photos.of(evidence, np.diff(starts), labels)


class Trial(NamedTuple):
    """Each photo as judged by a model that was not fitted to its style."""

    families: Indices
    votes: Floats


def adjust(base: model.Weights, photos: Photos) -> model.Weights:
    """Fit `base` to a shop. The fewer the labels, the less it may move."""
    steps = np.clip(_STEPS_A_ROOT * math.sqrt(len(photos.labels)), _LEAST_STEPS, _MOST_STEPS)
    with threadpool_limits(1):  # products this small are slower on several threads
        return fit(photos, steps=int(steps), rate=_RATE, start=base)


def cross_validate(base: model.Weights, photos: Photos, styles: Indices) -> Trial:
    """Hold out each fold of styles in turn."""
    folds = np.random.default_rng(0).permutation(styles.max() + 1)[styles] % _FOLDS
    trial = Trial(np.empty(len(styles), np.intp), np.empty((len(styles), len(FAMILIES))))
    for fold in np.unique(folds):
        held = np.flatnonzero(folds == fold)
        weights = adjust(base, photos.take(np.flatnonzero(folds != fold)))
        unseen = photos.take(held)
        verdict = model.judge(weights, unseen.inputs, unseen.starts)
        trial.families[held] = verdict.families[verdict.main]
        trial.votes[held] = verdict.votes
    return trial


def labelled_items(writer: Writer, words: Mapping[str, str]) -> Labelled:
    """Gather the items that have a photo and a colour word. Raises if they are too few."""
    items = pl.concat(part.items.drop_nulls(["key", "label"]) for part in read_catalogue(writer))
    items = with_label_family(items.select("item_id", "title", "label", *PHOTO_ID), words)
    notes = _unread_labels(items.filter(pl.col("label_family").is_null()))
    items = items.drop_nulls("label_family")
    sample = items.sample(min(items.height, _MOST), seed=0).sort("item_id")
    labelled = Labelled(with_evidence(writer, sample), notes)
    count = labelled.items.height
    if count < _LEAST:
        remedy = "Load a listing with a `label` column."
        if items.height >= _LEAST:
            remedy = "The others' photos must be measured again: load the catalogue."
        raise InputError(
            f"calibration needs {_LEAST} items with a photo and a colour word, and the store has "
            f"{count}. {remedy} {' '.join(notes)}".strip()
        )
    return labelled


def _unread_labels(items: pl.DataFrame) -> list[str]:
    if items.is_empty():
        return []
    commonest = items.group_by("label").len().sort("len", "label", descending=[True, False])
    examples = ", ".join(map(repr, commonest["label"][:_SHOWN]))
    return [
        f"{counted(items.height, 'label')} named no one family, such as {examples}. "
        "Add your own under [calibrate.words]."
    ]


def learn(writer: Writer, run: Run, labelled: Labelled) -> dict[str, str]:
    """Try a calibration, and stage it if it helps. Returns facts for the summary."""
    photos = labelled.photos()
    shipped = model.judge(model.shipped(), photos.inputs, photos.starts)
    plain = Trial(shipped.families[shipped.main], shipped.votes)
    tried = cross_validate(model.shipped(), photos, _styles(labelled.items))
    before = plain.families == photos.labels
    after = tried.families == photos.labels
    # Kept only if its net wins are more than the standard error of as many coin tosses.
    net_wins = np.count_nonzero(after) - np.count_nonzero(before)
    if net_wins > math.sqrt(np.count_nonzero(before != after)):
        stage_weights(writer, run, photos)
        run.settings["outcome"] = KEPT
        outcome, trial = "kept, and the tables republished", tried
    else:
        run.settings["outcome"] = NO_GAIN
        other = "the earlier calibration" if calibration_in_force(writer) else "the shipped model"
        outcome, trial = f"no clear gain: {other} stays", plain
    main_hex = labelled.colours["hex"].gather(shipped.main)
    _record_trial(writer, run, labelled.items, trial, photos.labels, main_hex)
    return {
        "Labelled items": f"{len(photos.labels):,}",
        "Family right": (
            f"{before.mean():.1%} with the shipped model, {after.mean():.1%} calibrated "
            f"({100 * (after.mean() - before.mean()):+.1f} points, cross-validated by style)"
        ),
        "Model": outcome,
    }


def stage_weights(writer: Writer, calibration: Run, photos: Photos) -> None:
    """Fit the shipped model to the photos, as that calibration's model."""
    with writer.changes.stage(weights_file(writer, calibration)).open("wb") as file:
        np.savez(file, allow_pickle=False, **adjust(model.shipped(), photos))


def _styles(items: pl.DataFrame) -> Indices:
    """Number the items by title, or each by itself if there are too few titles to make folds."""
    styles = items.select(pl.coalesce("title", "item_id").rank("dense") - 1).to_series().to_numpy()
    return styles.astype(np.intp) if styles.max() >= _FOLDS else np.arange(items.height)


def _record_trial(
    writer: Writer, run: Run, items: pl.DataFrame, trial: Trial, labels: Indices, codes: pl.Series
) -> None:
    rows = items.with_columns(
        run=run.number,
        first_hex="hex",
        family=pl.Series(FAMILIES).gather(trial.families),
        hex=codes,
        label_probability=pl.Series(trial.votes[np.arange(len(labels)), labels]),
    )
    verdict = pl.col("label_family", "family", "hex", "label_probability")
    differs = pl.col("family") != pl.col("label_family")
    TRIALS.add(writer.changes, rows.with_columns(pl.when(differs).then(verdict).name.keep()))
