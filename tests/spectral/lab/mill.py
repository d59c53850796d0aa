"""An invented mill: smooth curves in percent, and its files."""

import numpy as np

from tests.running import table

NM = np.arange(400, 701, 10)
LAB_TABLES = ("standards", "batches", "batch_differences", "curves")


def dyed(seed):
    rng = np.random.default_rng(seed)
    bells = np.exp(-0.5 * ((NM - np.array([[430], [535], [640]])) / 45) ** 2)
    return (2 + 80 * np.exp(-rng.uniform(0, 2.5, 3) @ bells)).round(3)


def lot(standard, seed, spread=0.03):
    waves = np.cos(np.outer(range(4), np.linspace(0, np.pi, len(NM))))
    return (standard * np.exp(np.random.default_rng(seed).normal(0, spread, 4) @ waves)).round(3)


NAVY, ROSE = dyed(1), dyed(2)


def values(curve, between=","):
    return between.join(f"{value:.3f}" for value in curve)


def record(standard, batch, curve, viewing="", time=""):
    kind, heading = ("BAT", "BATCH") if batch else ("STD", "STANDARD")
    name = f"BAT_NAME={batch}\n" if batch else ""
    return (
        f"[{heading}_DATA 0]\nSTD_NAME={standard}\n{name}{kind}_DATETIME={time}\n"
        f"{kind}_REFLPOINTS=31\n{kind}_REFLINTERVAL=10\n{kind}_REFLLOW=400\n"
        f"{kind}_VIEWING={viewing}\n{kind}_R={values(curve)}\n{kind}_X=1.0\n\n"
    )


def wide(rows, heading="id,standard"):
    lines = [f"{cells},{values(curve)}\n" for cells, curve in rows]
    return f"{heading},{','.join(map(str, NM))}\n" + "".join(lines)


def verdicts(store):
    return table(store, "batches").select("batch", "verdict").rows()


def whole(store):
    return {name: table(store, name).rows() for name in LAB_TABLES}
