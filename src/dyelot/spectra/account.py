"""Tell the user, without flattery, how well a dataset was reduced."""

from collections.abc import Sequence

import polars as pl

from dyelot.feedback.summary import counted
from dyelot.settings import SpectraSettings
from dyelot.spectra.choice import Choice

_BADLY = 2.0  # a reused model fits badly at this many times its own held-out error
_WORST = 3


def _errors(rmse: float, gfc: float, delta_e: float | None) -> str:
    colour = f", dE00 {delta_e:.2f}" if delta_e is not None and delta_e == delta_e else ""
    return f"RMSE {rmse:.4f}, GFC {gfc:.5f}{colour}"


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count:,} bytes"


def account(
    rows: pl.LazyFrame, choices: Sequence[Choice], settings: SpectraSettings
) -> tuple[dict[str, str], list[str]]:
    """Return the facts and the notes of a run's summary."""
    limit = settings.max_delta_e or float("inf")
    by_model, worst = pl.collect_all(
        [
            rows.group_by("model_id").agg(
                pl.col("rmse", "gfc", "delta_e").mean(),
                numbers=pl.col("coefficients").list.len().cast(pl.Int64).sum(),
                over=(pl.col("delta_e") > limit).sum(),
            ),
            rows.select("sample_id", "rmse", "gfc", "delta_e").top_k(
                _WORST, by=["delta_e", "rmse"]
            ),
        ]
    )
    total = sum(choice.grid.count for choice in choices)
    facts, notes = {"Spectra": f"{total:,} in dataset {settings.dataset!r}"}, []
    raw = codes = curves = 0
    for grid, model_id, model in choices:
        _, rmse, gfc, delta_e, numbers, _ = by_model.filter(model_id=model_id).row(0)
        low, high, bands = grid.wavelengths[0], grid.wavelengths[-1], len(grid.wavelengths)
        tag = f" {low:g}-{high:g} nm/{bands}" * (len(choices) > 1)
        facts[f"Model{tag}"] = (
            f"{model_id}: {model.method}, {counted(model.n_clusters_, 'cluster')}, "
            f"{numbers / grid.count:.3g} components for {bands} bands"
        )
        held = model.held_out_
        if settings.model:
            facts[f"Unseen rows{tag}"] = _errors(rmse, gfc, delta_e)
            if held and (
                rmse > _BADLY * held["rmse"] + 1e-3
                or (delta_e or 0) > _BADLY * held["delta_e"] + 0.3
            ):
                notes.append(
                    f"The model of {settings.model!r} fits these spectra badly: "
                    f"{_errors(rmse, gfc, delta_e)}, against {_errors(**held)} on its own "
                    "held-out rows. Leave out --model to fit their own."
                )
        else:
            facts[f"Held-out rows{tag}"] = (
                _errors(**held) if held else "too few spectra to hold any out"
            )
            facts[f"All rows{tag}"] = f"{_errors(rmse, gfc, delta_e)} (fitted rows flatter)"
        if left_out := bands - len(model.codebook_.wavelengths):
            notes.append(f"{counted(left_out, 'band')} had no values, and stay empty.")
        raw, codes = raw + 4 * bands * grid.count, codes + grid.count + 4 * numbers
        curves += model.codebook_.curves.nbytes
    worst = worst.sort("delta_e", "rmse", descending=True)
    facts["Worst"] = "; ".join(f"{name} ({_errors(*errors)})" for name, *errors in worst.rows())
    saved = 1 - (codes + curves) / raw
    outcome = f"{saved:.0%} saved" if saved > 0 else "nothing saved, with so few spectra"
    facts["Size"] = (
        f"{_size(codes)} and a model of {_size(curves)}, for {_size(raw)} as float32: {outcome}"
    )
    if over := int(by_model["over"].sum()):
        notes.append(
            f"{counted(over, 'spectrum', 'spectra')} could not be held within dE00 {limit:g}."
        )
    return facts, notes
