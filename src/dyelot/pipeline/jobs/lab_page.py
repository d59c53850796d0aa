"""Save a copy of the lab page, or the page of one standard, without Prefect."""

from pathlib import Path

from dyelot.feedback.summary import Summary
from dyelot.io.files import atomic_write
from dyelot.report.lab import render_lab_page
from dyelot.spectral.lab.stored_results import stored_results
from dyelot.spectral.lab.verdict_summary import format_verdict_counts
from dyelot.store.snapshot import Store


def save_lab_page(store: Store, target: Path, standard: str | None) -> Summary:
    """Write the page to `target`. With a `standard`, the file holds nothing of any other."""
    store.refuse_as_output(target)
    results = stored_results(store, standard)
    page = render_lab_page(results, has_overview=standard is None)
    with atomic_write(target) as file:
        file.write(page)
    facts = {
        "Tolerance": results.tolerance.describe(),
        "Verdicts": format_verdict_counts(results.comparison.batches["verdict"]),
    }
    title = "Lab page" if standard is None else f"Standard {results.standards['standard'][0]}"
    return Summary(title, str(target), facts=facts)
