"""A calibration: a load with no source, since it learns from the store's own labels."""

from dyelot.items.photos import model_path
from dyelot.items.publish import publish_items
from dyelot.loads.kind import Load, LoadKind

_SHOWN = 10


def _load(load: Load) -> None:
    from dyelot.items.calibration import labelled_items, learn  # numba

    if load.settings.calibrate.reset:
        load.writer.changes.stage(model_path(load.writer, load.run.number)).touch()
        load.facts["Model"] = "the shipped one"
        return
    items, notes = labelled_items(load.writer, load.settings.calibrate.words)
    load.run.computed = items.height
    load.facts |= learn(load.writer, load.run.number, items)
    load.notes += notes


def _review(load: Load) -> None:
    if load.settings.calibrate.reset:
        return
    doubts = load.writer.changes.read("disagreements").head(_SHOWN).collect()
    load.notes += [
        f"{row['item_id']} is labelled {row['label']!r}, but looks {row['family']} ({row['hex']})"
        for row in doubts.iter_rows(named=True)
    ]


CALIBRATE = LoadKind(
    name="calibrate", title="Calibration", load=_load, publish=publish_items, review=_review
)
