"""The items whose label and photo differ, kept true for as long as a calibration counts."""

import numpy as np
import polars as pl

from dyelot.catalogues.logs import PHOTO_ID
from dyelot.items.labels import with_label_family
from dyelot.items.namer import RESET, Namer
from dyelot.items.photos import with_evidence
from dyelot.naming.vocabulary import FAMILIES
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS, shaped
from dyelot.store.trials import TRIALS, TRIED
from dyelot.store.writer import Writer


def last_trial(writer: Writer) -> Run | None:
    """Return the last calibration, kept or not, unless it was a reset."""
    runs = writer.loads("calibrate")
    return runs[-1] if runs and runs[-1].settings.get("outcome") != RESET else None


def disagreements(writer: Writer, trial: Run, items: pl.DataFrame, namer: Namer) -> pl.DataFrame:
    """Return rows for `disagreements`. `items` have their colours, `first_hex` and `PHOTO_ID`."""
    items = items.filter(colour_source="photo").drop_nulls("label")
    tried = TRIALS.scan(writer.changes).filter(run=trial.number).collect()
    from_trial = items.select(*TRIED, "image").join(tried.drop_nulls("family"), on=TRIED)
    # The model in force has not learnt from the others' labels, so it is a fair judge of them.
    others = with_label_family(
        items.join(tried, on=TRIED, how="anti"), trial.settings.get("words", {})
    )
    doubtful = others.filter(pl.col("family") != pl.col("label_family"))
    judged = doubtful.join(_probabilities(writer, doubtful, namer), on="item_id", how="left")
    schema = SCHEMAS["disagreements"]
    return pl.concat([shaped(schema, from_trial), shaped(schema, judged)]).collect()


def _probabilities(writer: Writer, items: pl.DataFrame, namer: Namer) -> pl.DataFrame:
    """Return the chance that each item's photo gives its `label_family`."""
    colours = with_evidence(writer, items.select("item_id", "label_family", *PHOTO_ID))
    photos = colours.filter(rank=1)
    chances = np.empty(0)
    if photos.height:
        labels = [FAMILIES.index(family) for family in photos["label_family"]]
        chances = namer.name(colours).votes[np.arange(photos.height), labels]
    return photos.select("item_id", label_probability=pl.Series(chances))
