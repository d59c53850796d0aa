"""A calibration: a load with no source, since it learns from the store's own labels."""

from dyelot.items.labels import own_words
from dyelot.items.namer import RESET
from dyelot.items.publish import publish_items
from dyelot.items.rebuild import rebuild_calibrations
from dyelot.loads.kind import Load, LoadKind

_SHOWN = 10


def _load(load: Load) -> None:
    run, settings = load.run, load.settings.calibrate
    if settings.reset:
        run.settings["outcome"] = RESET
        load.facts["Model"] = "the shipped one"
        return
    from dyelot.items.calibration import labelled_items, learn  # numba

    run.settings["words"] = own_words(settings.words)
    labelled = labelled_items(load.writer, run.settings["words"])
    run.computed = labelled.items.height
    load.facts |= learn(load.writer, run, labelled)
    load.notes += labelled.notes


def _review(load: Load) -> None:
    if load.settings.calibrate.reset:
        return
    doubts = load.writer.changes.read("disagreements").collect()
    load.facts["Disagreements"] = (
        f"{doubts.height:,}, the surest first, in the table `disagreements`"
    )
    load.notes += [
        f"{row['item_id']} is labelled {row['label']!r}, but looks {row['family']} ({row['hex']})"
        for row in doubts.head(_SHOWN).iter_rows(named=True)
    ]


CALIBRATE = LoadKind(
    name="calibrate",
    title="Calibration",
    load=_load,
    logs=("calibrations", "trials"),
    rebuild=rebuild_calibrations,
    publish=publish_items,
    review=_review,
)
