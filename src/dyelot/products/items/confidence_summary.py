"""Report in a run's summary how confident the items' colour families are."""

from dyelot.feedback.summary import pluralise
from dyelot.store.confidence import confidence_counts, describe_confidence
from dyelot.store.writer import Writer

_MAX_DISAGREEMENTS_SHOWN = 3


def add_confidence_to_summary(writer: Writer, facts: dict[str, str], notes: list[str]) -> None:
    """Add to a run's summary how many items have an uncertain colour, or an overruled label.

    `facts` and `notes` are changed in place. The notes name the first few items whose photo
    overruled their label.
    """
    counts = confidence_counts(writer.changes.read("items"))
    if counts["judged"]:
        facts["Doubtful"] = describe_confidence(counts)
    overruled = writer.changes.read("disagreements").collect()
    if overruled.height:
        facts["Disagreements"] = (
            f"{pluralise(overruled.height, 'item')} whose photo contradicts the colour label. The "
            "table `disagreements` lists the clearest cases first."
        )
    notes += [
        f"Item {row['item_id']} is labelled {row['label']!r}, but its photo looks "
        f"{row['family']} ({row['hex']})"
        for row in overruled.head(_MAX_DISAGREEMENTS_SHOWN).iter_rows(named=True)
    ]
