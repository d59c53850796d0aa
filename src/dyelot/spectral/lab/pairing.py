"""Count each record once, and give each batch its standard. No order of loading matters."""

import polars as pl

from dyelot.spectral.lab.conditions import CONDITIONS, EXCLUDED, mismatch

SAME = ["standard", "batch", "measured", "curve_id"]
"""Records that agree in these count once."""
_STATED = [*CONDITIONS, "excluded_curve_id"]
_TIE_BREAKERS = [*_STATED, "file", "line"]
_UNKNOWN = "no standard of this name has been loaded"
_TIED = (
    "loads of one date give this standard different curves. Load the right one again with a later "
    "--date"
)


def standards_of(records: pl.DataFrame) -> pl.DataFrame:
    """Return each standard once, as its latest load has it, with whether it is `in_force`."""
    rows = records.filter(pl.col("batch").is_null())
    latest_first = rows.sort(
        SAME[0], -pl.col("date").cast(pl.Int32), *SAME[2:], *_TIE_BREAKERS, nulls_last=True
    )
    rows = latest_first.unique(SAME, keep="first", maintain_order=True)
    rivals = pl.col("curve_id").filter(pl.col("date") == pl.col("date").max()).n_unique()
    return rows.with_columns(
        in_force=pl.col("standard").is_first_distinct() & (rivals.over("standard") == 1)
    )


def paired_batches(records: pl.DataFrame, standards: pl.DataFrame) -> pl.DataFrame:
    """Return each batch once, under the date of its first load, ready to `judge`."""
    rows = records.drop_nulls("batch").sort(*SAME, "date", *_TIE_BREAKERS, nulls_last=True)
    rows = rows.with_columns(record=_changes(SAME).cum_sum())
    batches = rows.filter(_changes(["record"]))
    if batches.height < rows.height:
        batches = batches.drop("above_id", *_STATED)
        for latest in (_latest_above(rows), _latest_stated(rows)):
            batches = batches.join(latest, on="record", how="left", maintain_order="left")
    else:
        batches = batches.with_columns(is_tied=False)
    first_of_name = pl.when(_changes(["standard", "batch"])).then("record").forward_fill()
    batches = batches.with_columns(measurement=pl.col("record") - first_of_name + 1)
    return _like_with_like(_with_standards(batches, standards))


def _changes(columns: list[str]) -> pl.Expr:
    """Mark the rows that differ from the one above."""
    return pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in columns)


def _latest_above(rows: pl.DataFrame) -> pl.DataFrame:
    """Where several files have a batch, take the standard above it in the latest of them."""
    latest = rows.drop_nulls("above_id").filter(
        pl.col("date") == pl.col("date").max().over("record")
    )
    above = pl.col("above_id")
    return latest.group_by("record").agg(above.min(), is_tied=above.min() != above.max())


def _latest_stated(rows: pl.DataFrame) -> pl.DataFrame:
    """Take each condition from the latest load that states it, so that one can be corrected."""
    latest_first = rows.sort("date", descending=True, maintain_order=True)
    return latest_first.group_by("record").agg(pl.col(_STATED).drop_nulls().first())


def _with_standards(batches: pl.DataFrame, standards: pl.DataFrame) -> pl.DataFrame:
    by_name = standards.group_by("standard").agg(
        latest_id=pl.col("curve_id").filter("in_force").first(), is_known=True
    )
    batches = batches.join(by_name, on="standard", how="left", maintain_order="left")
    chosen = pl.when(~pl.col("is_tied").fill_null(False)).then(pl.coalesce("above_id", "latest_id"))
    batches = batches.with_columns(standard_curve_id=chosen)
    versions = standards.unique(["standard", "curve_id"], keep="first").select(
        "standard", *CONDITIONS, "excluded_curve_id", standard_curve_id="curve_id"
    )
    on = ["standard", "standard_curve_id"]
    return batches.join(versions, on=on, how="left", suffix="_standard", maintain_order="left")


def _like_with_like(batches: pl.DataFrame) -> pl.DataFrame:
    """Where one side has only a curve with the specular excluded, take the other's such curve."""
    of_batch = pl.when(specular_standard=EXCLUDED).then("excluded_curve_id")
    of_standard = pl.when(specular=EXCLUDED).then("excluded_curve_id_standard")
    is_matched = pl.coalesce(of_batch, of_standard).is_not_null()
    batches = batches.with_columns(
        compared_curve_id=pl.coalesce(of_batch, "curve_id"),
        standard_curve_id=pl.coalesce(of_standard, "standard_curve_id"),
        specular_standard=pl.when(~is_matched).then("specular_standard"),
    )
    is_alone = pl.col("standard_curve_id").is_null()
    why_alone = pl.when("is_known").then(pl.lit(_TIED)).otherwise(pl.lit(_UNKNOWN))
    return batches.with_columns(
        cause=pl.when(is_alone).then(why_alone).otherwise(mismatch()),
        standard_from=pl.when(~is_alone).then(
            pl.when(pl.col("above_id").is_null()).then(pl.lit("date")).otherwise(pl.lit("file"))
        ),
    )
