"""Read the lab's results from a store's tables, and try another tolerance on them."""

import polars as pl

from dyelot.errors import InputError, match_choice
from dyelot.spectral.lab.curves import Curves
from dyelot.spectral.lab.judge import BATCH_KEY, FAIL, PASS, Comparison, judge_batches
from dyelot.spectral.lab.record_log import LabResults
from dyelot.spectral.lab.tolerance import Tolerance, tolerance_in_force
from dyelot.spectral.lab.verdict_summary import format_verdict_counts
from dyelot.store.snapshot import Store

_MAX_EXAMPLES = 3


def stored_results(store: Store, standard: str | None = None) -> LabResults:
    """Return the lab's tables, or only their rows for one standard, named in any letter case."""
    names = store.standards.select(pl.col("standard").unique()).collect().to_series().to_list()
    if not names:
        raise InputError("the store has no standards yet. Load some with `dyelot qc FILE`.")
    is_wanted = pl.lit(True)
    if standard is not None:
        is_wanted = pl.col("standard") == match_choice(standard, names, "standard")
    standards, batches, differences = (
        store[name].filter(is_wanted).collect()
        for name in ("standards", "batches", "batch_differences")
    )
    tolerance = tolerance_in_force(store.completed_runs("qc"))
    return LabResults(
        standards, Comparison(batches, differences), store.curves.collect(), tolerance
    )


def preview_tolerance(store: Store, tolerance: Tolerance) -> dict[str, str]:
    """Return the summary's rows on how another tolerance would change the stored verdicts."""
    before = store.batches.collect()
    if before.is_empty():
        return {}
    inputs = before.select(
        *BATCH_KEY, "measured", "cause", "compared_curve_id", "standard_curve_id"
    )
    after = judge_batches(inputs, Curves(store.curves.collect()), tolerance).batches
    facts = {
        "Stored now": format_verdict_counts(before["verdict"]),
        "Would become": format_verdict_counts(after["verdict"]),
    }
    for verdict in (FAIL, PASS):
        changed = after.filter(pl.col("verdict") != before["verdict"], verdict=verdict)
        examples = changed.head(_MAX_EXAMPLES).select("batch", "standard").rows()
        named = ", ".join(f"{batch!r} of {standard!r}" for batch, standard in examples)
        facts[f"Would newly {verdict}"] = (
            f"{changed.height:,}, such as {named}" if named else "none"
        )
    return facts
