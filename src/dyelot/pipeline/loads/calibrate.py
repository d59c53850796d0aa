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
    """Save the retailer's own colour words in the run's settings.

    Each word is mapped to one of dyelot's broad colours, as in Mole = "brown". With
    `options.reset`, the run records instead that the words saved by earlier runs no longer apply.
    """
    if options.reset:
        load.run.settings["outcome"] = RESET
        load.facts["Words"] = "dyelot's own"
    else:
        load.run.settings["words"] = validate_retailer_words(options.words)


def _summarise_calibration(load: Load) -> None:
    """Add to the summary how much the retailer's colour labels improve the naming of colours.

    The summary also names the labels that were not understood, and counts the items whose colour
    was named with low confidence. Nothing is added for a run with `--reset`.
    """
    if load.run.settings.get("outcome") == RESET:
        return
    writer = load.writer
    model_fit = fit_catalogue_model(
        writer, lambda: (with_colour_words(part.items) for part in read_catalogue(writer))
    )
    load.run.computed = model_fit.examples.items.height if model_fit.examples else 0
    load.facts |= describe_accuracy_gain(model_fit)
    load.notes += describe_unknown_labels(model_fit)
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
