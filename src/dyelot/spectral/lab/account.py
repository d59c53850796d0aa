"""What a load's summary says of the verdicts."""

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.spectral.lab.judge import FAIL, NO_STANDARD, NOT_COMPARABLE, PASS
from dyelot.spectral.lab.pairing import SAME
from dyelot.spectral.lab.record_log import standing_records
from dyelot.spectral.lab.shade_groups import MOST_AT_ONCE
from dyelot.spectral.lab.tolerance import in_force
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

SPELT = {PASS: "pass", FAIL: "fail", NOT_COMPARABLE: "not comparable", NO_STANDARD: "no standard"}


def tally(verdicts: pl.Series) -> str:
    """Spell a count of each verdict: "414 batches: 88 pass, 326 fail"."""
    counts = dict(verdicts.value_counts().rows())
    each = ", ".join(f"{counts[name]:,} {words}" for name, words in SPELT.items() if name in counts)
    return f"{pluralise(len(verdicts), 'batch', 'batches')}: {each}" if each else "no batches yet"


def account(writer: Writer, run: Run) -> tuple[dict[str, str], list[str]]:
    """Return facts and notes on a run's batches, or on all of them if it loaded no file."""
    loads = writer.loads("qc")
    batches = writer.changes.read("batches").select(*SAME, "verdict", "cause").collect()
    own = batches
    if run.source and len(loads) > 1:
        loaded = standing_records(writer).filter(run=run.number).select(SAME).collect()
        own = batches.join(loaded, on=SAME, how="semi", nulls_equal=True, maintain_order="left")
    tolerance, before = in_force(loads), in_force(loads[:-1])
    facts = {"Tolerance": str(tolerance), "Verdicts": tally(own["verdict"])}
    if own.height < batches.height:
        facts["In the store"] = tally(batches["verdict"])
    notes = _unjudged(own)
    if len(loads) > 1 and str(before) != str(tolerance):
        notes.append(f"Every batch was judged again. The tolerance was {before}.")
    if batches.height and batches["standard"].unique_counts().max() > MOST_AT_ONCE:  # type: ignore[operator]
        notes.append(f"A standard's batches are put in shade groups {MOST_AT_ONCE:,} at a time.")
    return facts, notes


def _unjudged(batches: pl.DataFrame) -> list[str]:
    notes = []
    for verdict in (NOT_COMPARABLE, NO_STANDARD):
        own = batches.filter(verdict=verdict)
        for batch, standard, cause in own.select("batch", "standard", "cause").head(1).rows():
            notes.append(
                f"{SPELT[verdict].capitalize()}: {pluralise(own.height, 'batch', 'batches')}, "
                f"such as {batch!r} of {standard!r}: {cause}."
            )
    return notes
