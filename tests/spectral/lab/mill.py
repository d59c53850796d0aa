"""Test data for a fictional dye mill: smooth reflectance curves in percent, and lab files."""

import numpy as np

from tests.running import table

NM = np.arange(400, 701, 10)
LAB_TABLES = ("standards", "batches", "batch_differences", "curves")


def random_curve(seed):
    """Return the reflectance curve, in percent, of a random mixture of three dyes."""
    rng = np.random.default_rng(seed)
    absorption_bands = np.exp(-0.5 * ((NM - np.array([[430], [535], [640]])) / 45) ** 2)
    return (2 + 80 * np.exp(-rng.uniform(0, 2.5, 3) @ absorption_bands)).round(3)


def lot(standard, seed, spread=0.03):
    """Return a dye lot's curve: the standard's, with a smooth random deviation of size `spread`."""
    waves = np.cos(np.outer(range(4), np.linspace(0, np.pi, len(NM))))
    return (standard * np.exp(np.random.default_rng(seed).normal(0, spread, 4) @ waves)).round(3)


NAVY, ROSE = random_curve(1), random_curve(2)


def format_curve(curve, separator=","):
    """Join a curve's values into text, with three decimals each."""
    return separator.join(f"{value:.3f}" for value in curve)


def record(standard, batch, curve, viewing="", time=""):
    """Return one record of a QTX file: a batch, or a standard if `batch` is None."""
    prefix, heading = ("BAT", "BATCH") if batch else ("STD", "STANDARD")
    name = f"BAT_NAME={batch}\n" if batch else ""
    return (
        f"[{heading}_DATA 0]\nSTD_NAME={standard}\n{name}{prefix}_DATETIME={time}\n"
        f"{prefix}_REFLPOINTS=31\n{prefix}_REFLINTERVAL=10\n{prefix}_REFLLOW=400\n"
        f"{prefix}_VIEWING={viewing}\n{prefix}_R={format_curve(curve)}\n{prefix}_X=1.0\n\n"
    )


def wide(rows, header="id,standard"):
    """Return a CSV text with a column for each wavelength, from (leading cells, curve) pairs."""
    lines = [f"{cells},{format_curve(curve)}\n" for cells, curve in rows]
    return f"{header},{','.join(map(str, NM))}\n" + "".join(lines)


def verdicts(store):
    """Return a (batch, verdict) pair for each batch in a store."""
    return table(store, "batches").select("batch", "verdict").rows()


def lab_table_rows(store):
    """Return all the rows of the lab's four tables, by the table's name."""
    return {name: table(store, name).rows() for name in LAB_TABLES}
