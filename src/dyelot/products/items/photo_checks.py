"""Set an item's photo against its measurement, which wins."""

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.products.items.families import Coloured
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.transaction import Transaction

AGREES, MISLEADS, CONFLICTS = "agrees", "misleads", "conflicts"
_LAB = ["lab_l", "lab_a", "lab_b"]
_MISLEADING = 10.0  # CIEDE2000: a studio's light seldom does more
_ANOTHER_COLOUR = 20.0  # with another family too, one of the two is likely of another item
_EITHER = 0.5  # the confidence in a measurement that its photo contradicts


def photo_colours(changes: Transaction, coloured: Coloured) -> pl.DataFrame:
    """Return each photo's main colour, or all of one in several colours.

    A repair cannot get back the palette behind a measurement, so there the last check's stands in.
    """
    shown = coloured.palettes.filter(pl.col("main") | pl.col("multicolour"))
    lost = coloured.items.filter(pl.col("photo_family").is_not_null(), pl.col("hex").is_null())
    earlier = changes.read("photo_checks").select("item_id", "photo_hex", "photo_family")
    return pl.concat(
        [
            shown.select("item_id", photo_hex="hex", photo_family="family").drop_nulls(),
            earlier.collect().join(lost, on="item_id", how="semi"),
        ]
    )


def check_photos(measured: pl.DataFrame, photos: pl.DataFrame) -> pl.DataFrame:
    """Return rows of `photo_checks`. Of an item's `photo_colours`, the nearest counts."""
    rows = measured.join(photos, on="item_id")
    if rows.is_empty():
        return pl.DataFrame(schema=SCHEMAS["photo_checks"])
    from dyelot.colour.difference import ciede2000  # numba
    from dyelot.colour.spaces import hex_to_lab

    seen, true = hex_to_lab(rows["photo_hex"].to_list()), rows.select(_LAB).to_numpy()
    rows = rows.with_columns(delta_e=ciede2000(true, seen), delta_l=seen[:, 0] - true[:, 0])
    difference = pl.col("delta_e")
    verdict = (
        pl.when(difference > _ANOTHER_COLOUR, pl.col("family") != pl.col("photo_family"))
        .then(pl.lit(CONFLICTS))
        .when(difference > _MISLEADING)
        .then(pl.lit(MISLEADS))
        .otherwise(pl.lit(AGREES))
    )
    nearest = rows.sort("delta_e", "photo_hex").unique("item_id", keep="first")
    checks = nearest.with_columns(verdict=verdict, source="colour_source")
    return conform(SCHEMAS["photo_checks"], checks).collect()


def with_doubts(overrides: pl.DataFrame, checks: pl.DataFrame) -> pl.DataFrame:
    """Lower the confidence in the measurements that conflict. A correction settles it."""
    conflicts = checks.filter(verdict=CONFLICTS)["item_id"].implode()
    is_doubted = pl.col("item_id").is_in(conflicts) & pl.col("sample_id").is_not_null()
    return overrides.with_columns(
        confidence=pl.when(is_doubted).then(_EITHER).otherwise("confidence")
    )


def review_photos(changes: Transaction) -> list[str]:
    """Name the worst of the photos that differ from their item's measurement."""
    checks = changes.read("photo_checks").filter(pl.col("verdict") != AGREES).collect()
    notes = []
    for verdict, said in (
        (CONFLICTS, "shows another colour than was measured, so an id may be mistyped"),
        (MISLEADS, f"is over {_MISLEADING:g} dE00 from the measured colour"),
    ):
        own = checks.filter(verdict=verdict)
        for worst in own.head(1).iter_rows(named=True):
            notes.append(
                f"For {pluralise(own.height, 'item')} the photo {said}: {worst['item_id']!r} is "
                f"{worst['photo_family']} ({worst['photo_hex']}) in it, and {worst['family']} "
                f"({worst['hex']}) by its {worst['source']}. See the table photo_checks."
            )
    return notes
