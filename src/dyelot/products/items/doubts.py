"""Tell a run's reader how sure the items' families are."""

from dyelot.store.confidence import confidence_counts, describe_confidence
from dyelot.store.writer import Writer

_SHOWN = 3


def review_doubts(writer: Writer, facts: dict[str, str], notes: list[str]) -> None:
    """Add to a summary how much is doubtful, and which labels lost."""
    certainty = confidence_counts(writer.changes.read("items"))
    if certainty["judged"]:
        facts["Doubtful"] = describe_confidence(certainty)
    lost = writer.changes.read("disagreements").collect()
    if lost.height:
        facts["Disagreements"] = f"{lost.height:,}, the surest first, in the table `disagreements`"
    notes += [
        f"{row['item_id']} is labelled {row['label']!r}, but looks {row['family']} ({row['hex']})"
        for row in lost.head(_SHOWN).iter_rows(named=True)
    ]
