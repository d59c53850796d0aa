"""A calibration: a load with no source, which sets the retailer's own words and reports."""

from dyelot.pipeline.loads.kind import Load, LoadKind
from dyelot.products.catalogues.derive import read_catalogue
from dyelot.products.items.calibration import gain_from_labels, unread_labels
from dyelot.products.items.doubts import review_doubts
from dyelot.products.items.labels import RESET, own_words, with_words
from dyelot.products.items.learning import learn
from dyelot.products.items.publish import publish_items
from dyelot.products.items.rebuild import rebuild_disagreements


def _load(load: Load) -> None:
    settings = load.settings.calibrate
    if settings.reset:
        load.run.settings["outcome"] = RESET
        load.facts["Words"] = "dyelot's own"
    else:
        load.run.settings["words"] = own_words(settings.words)


def _review(load: Load) -> None:
    """Only now does the run count, and with it its words."""
    if load.settings.calibrate.reset:
        return
    writer = load.writer
    learnt = learn(writer, lambda: (with_words(part.items) for part in read_catalogue(writer)))
    load.run.computed = learnt.examples.items.height if learnt.examples else 0
    load.facts |= gain_from_labels(learnt)
    load.notes += unread_labels(learnt)
    review_doubts(load.writer, load.facts, load.notes)


CALIBRATE = LoadKind(
    name="calibrate",
    title="Calibration",
    load=_load,
    logs=("trials",),
    rebuild=rebuild_disagreements,
    publish=publish_items,
    review=_review,
)
