"""What was wanted of a SKU in the week in which it sold out."""

from dyelot.numeric.compiled import kernel_helper_without_refcounts

_NEGLIGIBLE = 1e-6


@kernel_helper_without_refcounts
def wanted(sold: int, rate: float) -> tuple[float, float]:
    """Return the mean and the variance of a Poisson count that is known to be at least `sold`."""
    # The chances of that many and more, each against that of just so many.
    total, term, count = 1.0, 1.0, sold
    while term > _NEGLIGIBLE * total and total * _NEGLIGIBLE < sold:
        count += 1
        term *= rate / count
        total += term
    mean = rate + sold / total
    return mean, max(rate + sold / total * (sold - mean), 0.0)
