"""Compare the colour in an item's photo with the colour of its spectrum or lab standard.

The item takes the measured colour whatever the verdict is.
"""

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.products.items.families import ItemColours
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.transaction import Transaction

AGREES, MISLEADS, CONFLICTS = "agrees", "misleads", "conflicts"
"""The values of `verdict` in the table `photo_checks`."""
_LAB = ["lab_l", "lab_a", "lab_b"]
_MISLEADING_DELTA_E = 10.0  # CIEDE2000. A studio's lighting seldom shifts a colour further.
# Beyond this, if the families differ too, the photo or the measurement is probably another item's.
_CONFLICTING_DELTA_E = 20.0
_CONFLICT_CONFIDENCE = 0.5  # of a measurement that conflicts with the photo: either may be right


def photo_colours_to_check(changes: Transaction, item_colours: ItemColours) -> pl.DataFrame:
    """Return the photo colours to compare with the colours that an instrument measured.

    The result has `photo_hex` and `photo_family` for each photo's main colour, or for all its
    colours if the item is multicoloured. After a repair of the store, an item that an instrument
    measured may have lost its photo's palette. Its photo colour then comes from the last published
    `photo_checks` table.
    """
    colours = item_colours.palettes.filter(pl.col("main") | pl.col("multicolour"))
    without_palette = item_colours.items.filter(
        pl.col("photo_family").is_not_null(), pl.col("hex").is_null()
    )
    last_checks = changes.read("photo_checks").select("item_id", "photo_hex", "photo_family")
    return pl.concat(
        [
            colours.select("item_id", photo_hex="hex", photo_family="family").drop_nulls(),
            last_checks.collect().join(without_palette, on="item_id", how="semi"),
        ]
    )


def check_photos(measured: pl.DataFrame, photo_colours: pl.DataFrame) -> pl.DataFrame:
    """Compare the colour that an instrument measured for each item with its photo, by CIEDE2000.

    Returns rows of `photo_checks`, whose `verdict` says whether the photo agrees with the
    measurement. If an item has several rows in `photo_colours`, the one nearest to the measurement
    is used.
    """
    rows = measured.join(photo_colours, on="item_id")
    if rows.is_empty():
        return pl.DataFrame(schema=SCHEMAS["photo_checks"])
    from dyelot.colour.difference import ciede2000  # loads numba, which is slow
    from dyelot.colour.spaces import hex_to_lab

    photo_lab, measured_lab = hex_to_lab(rows["photo_hex"].to_list()), rows.select(_LAB).to_numpy()
    rows = rows.with_columns(
        delta_e=ciede2000(measured_lab, photo_lab), delta_l=photo_lab[:, 0] - measured_lab[:, 0]
    )
    difference = pl.col("delta_e")
    verdict = (
        pl.when(difference > _CONFLICTING_DELTA_E, pl.col("family") != pl.col("photo_family"))
        .then(pl.lit(CONFLICTS))
        .when(difference > _MISLEADING_DELTA_E)
        .then(pl.lit(MISLEADS))
        .otherwise(pl.lit(AGREES))
    )
    nearest = rows.sort("delta_e", "photo_hex").unique("item_id", keep="first")
    checks = nearest.with_columns(verdict=verdict, source="colour_source")
    return conform(SCHEMAS["photo_checks"], checks).collect()


def lower_confidence_of_conflicts(overrides: pl.DataFrame, checks: pl.DataFrame) -> pl.DataFrame:
    """Lower the confidence of each instrument-measured colour that the item's photo contradicts.

    `overrides` holds the measured and corrected colours that replace photos' colours. A corrected
    colour has no `sample_id` and keeps its confidence, because the user's correction settles the
    conflict.
    """
    conflicting_ids = checks.filter(verdict=CONFLICTS)["item_id"].implode()
    is_conflicting = pl.col("item_id").is_in(conflicting_ids) & pl.col("sample_id").is_not_null()
    return overrides.with_columns(
        confidence=pl.when(is_conflicting).then(_CONFLICT_CONFIDENCE).otherwise("confidence")
    )


def describe_photo_mismatches(changes: Transaction) -> list[str]:
    """Return notes about the items whose photo differs from the colour an instrument measured.

    One note is for photos that show quite another colour (`CONFLICTS`), and one for photos that are
    only noticeably off (`MISLEADS`). Each note gives the number of items and names the worst, which
    comes first in the table `photo_checks`.
    """
    checks = changes.read("photo_checks").filter(pl.col("verdict") != AGREES).collect()
    notes = []
    for verdict, problem in (
        (CONFLICTS, "is not the colour that an instrument measured, so an id may be mistyped"),
        (MISLEADS, f"is more than {_MISLEADING_DELTA_E:g} dE00 from the instrument's measurement"),
    ):
        rows = checks.filter(verdict=verdict)
        for worst in rows.head(1).iter_rows(named=True):
            notes.append(
                f"For {pluralise(rows.height, 'item')}, the photo {problem}. The worst is "
                f"{worst['item_id']!r}: its photo is {worst['photo_family']} "
                f"({worst['photo_hex']}), but the colour measured for its {worst['source']} is "
                f"{worst['family']} ({worst['hex']}). The measurement is used in place of the "
                "photo. The table `photo_checks` lists every comparison."
            )
    return notes
