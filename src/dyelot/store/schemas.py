"""The public tables. docs/tables.md explains each column."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO

import polars as pl

Schema = Mapping[str, pl.DataType]

_TEXT, _COUNT, _REAL = pl.String(), pl.Int64(), pl.Float64()
_DAY, _MOMENT, _FLAG = pl.Date(), pl.Datetime("us", "UTC"), pl.Boolean()


def _all(kind: pl.DataType, names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names.split(), kind)


DETAILS = {
    **_all(_TEXT, "category title label"),
    **_all(_DAY, "launched ended"),
    **_all(_TEXT, "style season"),
    **_all(_REAL, "full_price cost"),
}
"""What a listing says of an item. Each is read, recorded and published by its name here."""
_BATCH = {**_all(_TEXT, "standard batch"), "measurement": _COUNT}
_LAB_RECORD = {
    "measured": pl.Datetime("us"),
    **_all(_TEXT, "specular uv aperture geometry"),
    **_all(_COUNT, "curve_id excluded_curve_id"),
    "date": _DAY,
    "file": _TEXT,
    "line": _COUNT,
}


def _trend(keys: str) -> dict[str, pl.DataType]:
    return {
        "period": _DAY,
        **_all(_TEXT, keys),
        **_all(_COUNT, "units returns adjustments"),
        "revenue": _REAL,
        "currency": _TEXT,
        **_all(_COUNT, "items_sold items_listed"),
        **_all(_REAL, "unit_share assortment_share"),
        "partial": _FLAG,
    }


def _outlook(keys: str) -> dict[str, pl.DataType]:
    return {
        **_all(_TEXT, f"{keys} verdict"),
        **_all(_REAL, "change change_low change_high range_index unit_share earlier_share"),
        **_all(_COUNT, "units items_sold"),
        "comparison": _TEXT,
        **_all(_DAY, "recent_from recent_to earlier_from earlier_to"),
        **_all(_REAL, "range_effect rate_effect"),
        "range_basis": _TEXT,
        **_all(_REAL, "range_share out_of_stock marked_down"),
    }


def _appeal(keys: str) -> dict[str, pl.DataType]:
    return {
        **_all(_TEXT, f"{keys} verdict"),
        **_all(_REAL, "appeal appeal_low appeal_high earlier_appeal"),
        **_all(_COUNT, "styles units"),
        "accounted_for": _TEXT,
    }


def _forecast(keys: str) -> dict[str, pl.DataType]:
    return {
        "period": _DAY,
        **_all(_TEXT, keys),
        **_all(_REAL, "unit_share low high backtest_error last_value_error last_year_error"),
    }


SCHEMAS: dict[str, dict[str, pl.DataType]] = {
    "items": {
        **_all(_TEXT, "item_id category title label family shade hex"),
        "multicolour": _FLAG,
        **_all(_TEXT, "colour_source image"),
        **_all(_DAY, "first_seen last_seen"),
        **DETAILS,  # some stand above too, which only gives them their place
        **_all(_TEXT, "photo_family pattern"),
        "confidence": _REAL,
        **_all(_TEXT, "style_source card_colour"),
        "card_delta_e": _REAL,
    },
    "card": {**_all(_TEXT, "name hex"), **_all(_REAL, "lab_l lab_a lab_b")},
    "prices": {"item_id": _TEXT, "valid_from": _DAY, **_all(_REAL, "full_price cost")},
    "listings": {**_all(_TEXT, "feed item_id"), **_all(_DAY, "valid_from valid_to")},
    "palettes": {
        "item_id": _TEXT,
        "rank": _COUNT,
        "share": _REAL,
        "hex": _TEXT,
        **_all(_REAL, "lab_l lab_a lab_b"),
        **_all(_TEXT, "family shade name"),
    },
    "images": {
        **_all(_TEXT, "item_id image status reason detail"),
        "flags": pl.List(_TEXT),
        "recipe": _TEXT,
    },
    "skus": _all(_TEXT, "sku item_id"),
    "feed_skus": _all(_TEXT, "feed sku item_id"),
    "spectra": {
        **_all(_TEXT, "dataset sample_id item_id model_id"),
        "cluster": pl.UInt8(),
        "coefficients": pl.List(pl.Float32),
        **_all(_REAL, "lab_l lab_a lab_b"),
        **_all(_TEXT, "hex family shade"),
        **_all(_REAL, "rmse gfc delta_e"),
        "condition": _TEXT,
        "position": _COUNT,
        "date": _DAY,
        "named": _FLAG,
        "illuminant": _TEXT,
        "observer": _COUNT,
    },
    "spectral_models": {
        "model_id": _TEXT,
        "cluster": pl.UInt8(),
        **_all(_TEXT, "method space"),
        "lift": _REAL,
        "wavelengths": pl.List(_REAL),
        "mean": pl.List(pl.Float32),
        **_all(pl.List(pl.List(pl.Float32)), "components quadratic"),
    },
    "standards": {
        "standard": _TEXT,
        "in_force": _FLAG,
        **_all(_REAL, "lab_l lab_a lab_b"),
        **_all(_TEXT, "hex family shade"),
        **_LAB_RECORD,
    },
    "batches": {
        **_BATCH,
        **_all(_TEXT, "verdict cause"),
        "delta_e": _REAL,
        **_all(_TEXT, "worst_light off"),
        **_all(_REAL, "metamerism strength"),
        "shade_group": _COUNT,
        "group_holds": _FLAG,
        **_all(_TEXT, "tolerance standard_from"),
        **_all(_COUNT, "standard_curve_id compared_curve_id"),
        **_LAB_RECORD,
    },
    "batch_differences": {
        **_BATCH,
        "illuminant": _TEXT,
        "observer": _COUNT,
        "passes": _FLAG,
        **_all(_REAL, "delta_e_cmc delta_e_2000 delta_l delta_a delta_b delta_c delta_h"),
        "off": _TEXT,
        **_all(_REAL, "metamerism metamerism_additive lab_l lab_a lab_b"),
    },
    "curves": {"curve_id": _COUNT, "grid": _TEXT, "reflectance": pl.List(pl.Float32)},
    "photo_checks": {
        **_all(_TEXT, "item_id verdict"),
        **_all(_REAL, "delta_e delta_l"),
        **_all(_TEXT, "source sample_id hex family photo_hex photo_family"),
    },
    "sales": {
        "feed": _TEXT,
        "date": _DAY,
        "sku": _TEXT,
        "quantity": _COUNT,
        "revenue": _REAL,
        **_all(_TEXT, "currency order_id channel"),
        "price": _REAL,
        "discount": _REAL,
    },
    "stock": {
        "feed": _TEXT,
        "date": _DAY,
        **_all(_TEXT, "sku location"),
        **_all(_COUNT, "on_hand oversold received"),
    },
    "matches": {**_all(_TEXT, "sku item_id how"), "units": _COUNT},
    "trends": _trend("family"),
    "shade_trends": _trend("family shade"),
    "category_trends": _trend("category family"),
    "category_shade_trends": _trend("category family shade"),
    "revenues": {
        "period": _DAY,
        **_all(_TEXT, "category family currency"),
        "units": _COUNT,
        "revenue": _REAL,
    },
    "outlook": _outlook("family category"),
    "shade_outlook": _outlook("family shade category"),
    "appeal": _appeal("family category"),
    "shade_appeal": _appeal("family shade category"),
    "trading": {
        "period": _DAY,
        **_all(_TEXT, "channel category family season"),
        **_all(_COUNT, "units returns"),
        "revenue": _REAL,
        "currency": _TEXT,
        **_all(_REAL, "margin full_price_share return_rate on_hand received"),
        **_all(_REAL, "sell_through weeks_of_cover season_sell_through"),
        "last_year_units": _COUNT,
        "last_year_revenue": _REAL,
        "partial": _FLAG,
    },
    "last_week": {
        "week": _DAY,
        **_all(_TEXT, "channel category family"),
        **_all(_COUNT, "units week_before_units last_year_units"),
        **_all(_REAL, "revenue week_before_revenue last_year_revenue"),
        "currency": _TEXT,
    },
    "item_sales": {"item_id": _TEXT, **_all(_COUNT, "units earlier_units")},
    "forecasts": _forecast("family"),
    "category_forecasts": _forecast("category family"),
    "combinations": {
        **_all(_TEXT, "category family partner"),
        **_all(_COUNT, "units items_sold"),
        "unit_share": _REAL,
    },
    "disagreements": {
        **_all(_TEXT, "item_id label label_family family hex image"),
        "label_probability": _REAL,
    },
    "runs": {
        **_all(_TEXT, "run_id kind"),
        **_all(_MOMENT, "started finished"),
        "status": _TEXT,
        **_all(_COUNT, "computed reused failed"),
        **_all(_TEXT, "name"),
        "date": _DAY,
        **_all(_TEXT, "source message parent settings"),
        "undoable": _FLAG,
    },
}
TREND_TABLES = (
    *("trends", "shade_trends", "category_trends", "category_shade_trends", "matches", "revenues"),
    *("trading", "outlook", "shade_outlook", "appeal", "shade_appeal", "forecasts", "combinations"),
    *("last_week", "item_sales", "category_forecasts"),
)
"""Those that a run of trends publishes."""


def scan_as(schema: Schema, files: list[Path] | list[IO[bytes]]) -> pl.LazyFrame:
    """Scan files that any version wrote. Columns that they lack are null, and others left out."""
    if not files:
        return pl.LazyFrame(schema=schema)
    return pl.scan_parquet(
        files,
        glob=False,
        schema=dict(schema),
        missing_columns="insert",
        extra_columns="ignore",
        cast_options=pl.ScanCastOptions(
            missing_struct_fields="insert", extra_struct_fields="ignore"
        ),
    )


def conform(
    schema: Schema, rows: pl.LazyFrame | pl.DataFrame, *, pad: bool = False
) -> pl.LazyFrame:
    """Select a schema's columns, in its types. With `pad`, those that are not there are null."""
    rows = rows.lazy()
    if pad:
        present = rows.collect_schema()
        rows = rows.with_columns(**dict.fromkeys(name for name in schema if name not in present))
    return rows.select(pl.col(name).cast(kind) for name, kind in schema.items())


def is_readable(path: Path) -> bool:
    """Whether a Parquet file is there, and has not been cut short or overwritten."""
    try:
        pl.scan_parquet(path, glob=False).collect_schema()
    except (OSError, pl.exceptions.PolarsError):
        return False
    return True
