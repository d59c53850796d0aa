"""Describe the batches' verdicts for the summary of a `qc` load."""

import polars as pl

from dyelot.errors import Failure
from dyelot.feedback.summary import pluralise
from dyelot.spectral.lab.judge import FAIL, NO_STANDARD, NOT_COMPARABLE, PASS
from dyelot.spectral.lab.pairing import RECORD_KEY
from dyelot.spectral.lab.record_log import active_records
from dyelot.spectral.lab.shade_groups import MAX_BATCHES_PER_CHUNK
from dyelot.spectral.lab.tolerance import tolerance_in_force
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

VERDICT_LABELS = {
    PASS: "pass",
    FAIL: "fail",
    NOT_COMPARABLE: "not comparable",
    NO_STANDARD: "no standard",
}
"""The label that users see for each stored verdict."""


def format_verdict_counts(verdicts: pl.Series) -> str:
    """Format the number of batches with each verdict, as in "414 batches: 88 pass, 326 fail"."""
    counts = dict(verdicts.value_counts().rows())
    breakdown = ", ".join(
        f"{counts[verdict]:,} {label}"
        for verdict, label in VERDICT_LABELS.items()
        if verdict in counts
    )
    if not breakdown:
        return "no batches yet"
    return f"{pluralise(len(verdicts), 'batch', 'batches')}: {breakdown}"


def summarise_verdicts(writer: Writer, run: Run) -> tuple[dict[str, str], list[str], list[Failure]]:
    """Summarise which dye batches passed or failed in a `qc` run, as (facts, notes, failures).

    The facts map a heading, such as "Tolerance", to a line of text. The failures count the batches
    with each verdict other than pass. The summary covers the batches that the run loaded. If the
    run was given no file (`run.source` is empty), it covers every batch in the store.
    """
    loads = writer.loads("qc")
    all_batches = writer.changes.read("batches").select(*RECORD_KEY, "verdict", "cause").collect()
    run_batches = all_batches
    if run.source and len(loads) > 1:
        loaded = active_records(writer, run).select(RECORD_KEY)
        run_batches = all_batches.join(
            loaded, on=RECORD_KEY, how="semi", nulls_equal=True, maintain_order="left"
        )
    tolerance, previous_tolerance = tolerance_in_force(loads), tolerance_in_force(loads[:-1])
    facts = {
        "Tolerance": tolerance.describe(),
        "Verdicts": format_verdict_counts(run_batches["verdict"]),
    }
    if run_batches.height < all_batches.height:
        facts["In the store"] = format_verdict_counts(all_batches["verdict"])
    notes = _notes_on_unjudged_batches(run_batches)
    if len(loads) > 1 and str(previous_tolerance) != str(tolerance):
        notes.append(
            "The tolerance changed, so every batch in the store was judged again. The previous "
            f"tolerance was {previous_tolerance.describe()}."
        )
    batches_per_standard = all_batches["standard"].unique_counts()
    if all_batches.height and batches_per_standard.max() > MAX_BATCHES_PER_CHUNK:  # type: ignore[operator]
        notes.append(
            f"A standard has more than {MAX_BATCHES_PER_CHUNK:,} batches. Its batches are sorted "
            f"into shade groups (sets that match in colour) {MAX_BATCHES_PER_CHUNK:,} at a time, "
            "in order of measurement, so two matching batches may be in different groups."
        )
    return facts, notes, _failures_by_reason(run_batches)


def _failures_by_reason(batches: pl.DataFrame) -> list[Failure]:
    """Count the dye batches with each verdict other than pass, and give an example of each."""
    verdicts = (
        batches.filter(pl.col("verdict") != PASS)
        .group_by("verdict")
        .agg(pl.len(), pl.col("batch", "standard").first())
        .sort("len", "verdict", descending=[True, False])
    )
    return [
        Failure("batches", verdict, count, f"{batch} of {standard}")
        for verdict, count, batch, standard in verdicts.rows()
    ]


def _notes_on_unjudged_batches(batches: pl.DataFrame) -> list[str]:
    """Return notes on the dye batches that could not be judged, with counts and examples."""
    notes = []
    for verdict in (NOT_COMPARABLE, NO_STANDARD):
        unjudged = batches.filter(verdict=verdict)
        for batch, standard, cause in unjudged.select("batch", "standard", "cause").head(1).rows():
            notes.append(
                f"{pluralise(unjudged.height, 'batch', 'batches')} could not be judged, and got "
                f"the verdict {VERDICT_LABELS[verdict]!r} instead of pass or fail. For example, "
                f"batch {batch!r} of standard {standard!r}: {cause}."
            )
    return notes
