"""The calibration load. It has no source: it records the retailer's own colour words."""

from dyelot.pipeline.loads.kind import Load, LoadKind
from dyelot.products.catalogues.derive import read_catalogue
from dyelot.products.items.calibration import describe_accuracy_gain, describe_unknown_labels
from dyelot.products.items.confidence_summary import add_confidence_to_summary
from dyelot.products.items.labels import RESET, validate_retailer_words, with_colour_words
from dyelot.products.items.learning import fit_catalogue_model
from dyelot.products.items.publish import publish_items
from dyelot.products.items.rebuild import rebuild_disagreements
from dyelot.settings import CalibrateSettings


def record_words(load: Load, options: CalibrateSettings) -> None:
    """Save the retailer's own colour words in the run's settings, or with `reset`, drop them.

    Each word is mapped to a colour family, as in Mole = "brown".
    """
    if options.reset:
        load.run.settings["outcome"] = RESET
        load.facts["Words"] = "dyelot's own"
    else:
        load.run.settings["words"] = validate_retailer_words(options.words)


def _summarise_calibration(load: Load) -> None:
    """Add to the summary how much the retailer's colour labels improve the naming of colours.

    The summary also names the labels that were not understood, and counts the doubtful colours.
    """
    if load.run.settings.get("outcome") == RESET:
        return
    writer = load.writer
    learnt = fit_catalogue_model(
        writer, lambda: (with_colour_words(part.items) for part in read_catalogue(writer))
    )
    load.run.computed = learnt.examples.items.height if learnt.examples else 0
    load.facts |= describe_accuracy_gain(learnt)
    load.notes += describe_unknown_labels(learnt)
    add_confidence_to_summary(load.writer, load.facts, load.notes)


CALIBRATE = LoadKind(
    name="calibrate",
    title="Calibration",
    flow=None,
    logs=("trials",),
    rebuild_logs=rebuild_disagreements,
    stage_tables=publish_items,
    summarise=_summarise_calibration,
)
