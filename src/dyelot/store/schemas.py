"""The schemas of the public tables, and helpers to apply them. docs/tables.md has each column."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO

import polars as pl

Schema = Mapping[str, pl.DataType]

_TEXT, _INTEGER, _FLOAT = pl.String(), pl.Int64(), pl.Float64()
_DATE, _TIMESTAMP, _BOOLEAN = pl.Date(), pl.Datetime("us", "UTC"), pl.Boolean()


def _columns(dtype: pl.DataType, names: str) -> dict[str, pl.DataType]:
    """Return a schema that gives each of the space-separated column `names` the same type."""
    return dict.fromkeys(names.split(), dtype)


ITEM_DETAILS = {
    **_columns(_TEXT, "category title label"),
    **_columns(_DATE, "launched ended"),
    **_columns(_TEXT, "style season"),
    **_columns(_FLOAT, "full_price cost"),
}
"""The item attributes that a listing gives. Each is read, logged and published by this name."""
_BATCH_KEY = {**_columns(_TEXT, "standard batch"), "measurement": _INTEGER}
_MEASUREMENT_COLUMNS = {
    "measured": pl.Datetime("us"),
    **_columns(_TEXT, "specular uv aperture geometry"),
    **_columns(_INTEGER, "curve_id excluded_curve_id"),
    "date": _DATE,
    "file": _TEXT,
    "line": _INTEGER,
}


def _trend_schema(keys: str) -> dict[str, pl.DataType]:
    """Return the schema of a table of sales by period and colour.

    `keys` names the other columns that identify a row, separated by spaces.
    """
    return {
        "period": _DATE,
        **_columns(_TEXT, keys),
        # `units` is net. Adjustments are units written off at no price, such as damaged goods.
        **_columns(_INTEGER, "units returns adjustments"),
        "revenue": _FLOAT,
        "currency": _TEXT,
        **_columns(_INTEGER, "items_sold items_listed"),
        # The colour's share of the units sold, and of the items in the catalogue.
        **_columns(_FLOAT, "unit_share assortment_share"),
        "partial": _BOOLEAN,  # whether the sales data covers only part of the period
    }


def _outlook_schema(keys: str) -> dict[str, pl.DataType]:
    """Return the schema of an outlook table, which says whether colours' sales rise or fall.

    It compares a recent window of dates with an earlier one. The *range* is the options on sale,
    and an *option* is one product in one colourway. `keys` names the columns that identify a row,
    separated by spaces.
    """
    return {
        **_columns(_TEXT, f"{keys} verdict"),
        # `change` is in the colour's share of units, and has an interval. `range_index` is its
        # units divided by what they would be if every option in the category sold equally.
        **_columns(_FLOAT, "change change_low change_high range_index unit_share earlier_share"),
        **_columns(_INTEGER, "units items_sold"),
        "comparison": _TEXT,  # which window is the earlier one: "last_year" or "previous"
        **_columns(_DATE, "recent_from recent_to earlier_from earlier_to"),
        # The parts of `change` that are due to the number of options, and to units per option.
        **_columns(_FLOAT, "range_effect rate_effect"),
        "range_basis": _TEXT,  # what shows the range: "listings" (catalogue files) or "sales"
        # The colour's share of the options, the share of their time out of stock, and the share of
        # their units sold at a markdown.
        **_columns(_FLOAT, "range_share out_of_stock marked_down"),
    }


def _appeal_schema(keys: str) -> dict[str, pl.DataType]:
    """Return the schema of a table of appeal: how well a colour sells against others of its style.

    A style is one product in all its colourways. An appeal of 1 is average, and `verdict` says
    whether the colour is under-bought or over-bought. `keys` names the columns that identify a row,
    separated by spaces.
    """
    return {
        **_columns(_TEXT, f"{keys} verdict"),
        # The estimate, its interval, and the estimate for the earlier period of comparison.
        **_columns(_FLOAT, "appeal appeal_low appeal_high earlier_appeal"),
        **_columns(_INTEGER, "styles units"),
        "accounted_for": _TEXT,  # which of style, price and stock the comparison controls for
    }


def _forecast_schema(keys: str) -> dict[str, pl.DataType]:
    """Return the schema of a table that forecasts each colour's share of the units sold.

    `keys` names the columns that identify a row, separated by spaces.
    """
    return {
        "period": _DATE,
        **_columns(_TEXT, keys),
        # `low` and `high` bound the 80% interval. The errors are the mean misses in a backtest: of
        # this forecast, of repeating the last value, and of repeating last year's value.
        **_columns(_FLOAT, "unit_share low high backtest_error last_value_error last_year_error"),
    }


SCHEMAS: dict[str, dict[str, pl.DataType]] = {
    "items": {
        **_columns(_TEXT, "item_id category title label family shade hex"),
        "multicolour": _BOOLEAN,
        **_columns(_TEXT, "colour_source image"),
        **_columns(_DATE, "first_seen last_seen"),
        **ITEM_DETAILS,  # some of these are also listed above, only to set the order of the columns
        **_columns(_TEXT, "photo_family pattern"),
        "confidence": _FLOAT,
        **_columns(_TEXT, "style_source card_colour"),
        "card_delta_e": _FLOAT,
    },
    "card": {**_columns(_TEXT, "name hex"), **_columns(_FLOAT, "lab_l lab_a lab_b")},
    "prices": {"item_id": _TEXT, "valid_from": _DATE, **_columns(_FLOAT, "full_price cost")},
    "listings": {**_columns(_TEXT, "feed item_id"), **_columns(_DATE, "valid_from valid_to")},
    "palettes": {
        "item_id": _TEXT,
        "rank": _INTEGER,
        "share": _FLOAT,
        "hex": _TEXT,
        **_columns(_FLOAT, "lab_l lab_a lab_b"),
        **_columns(_TEXT, "family shade name"),
    },
    "images": {
        **_columns(_TEXT, "item_id image status reason detail"),
        "flags": pl.List(_TEXT),
        "recipe": _TEXT,
    },
    "skus": _columns(_TEXT, "sku item_id"),
    "feed_skus": _columns(_TEXT, "feed sku item_id"),
    "spectra": {
        **_columns(_TEXT, "dataset sample_id item_id model_id"),
        "cluster": pl.UInt8(),
        "coefficients": pl.List(pl.Float32),
        **_columns(_FLOAT, "lab_l lab_a lab_b"),
        **_columns(_TEXT, "hex family shade"),
        **_columns(_FLOAT, "rmse gfc delta_e"),
        "condition": _TEXT,
        "position": _INTEGER,
        "date": _DATE,
        "named": _BOOLEAN,
        "illuminant": _TEXT,
        "observer": _INTEGER,
    },
    "spectral_models": {
        "model_id": _TEXT,
        "cluster": pl.UInt8(),
        **_columns(_TEXT, "method space"),
        "lift": _FLOAT,
        "wavelengths": pl.List(_FLOAT),
        "mean": pl.List(pl.Float32),
        **_columns(pl.List(pl.List(pl.Float32)), "components quadratic"),
    },
    "standards": {
        "standard": _TEXT,
        "in_force": _BOOLEAN,
        **_columns(_FLOAT, "lab_l lab_a lab_b"),
        **_columns(_TEXT, "hex family shade"),
        **_MEASUREMENT_COLUMNS,
    },
    "batches": {
        **_BATCH_KEY,
        **_columns(_TEXT, "verdict cause"),
        "delta_e": _FLOAT,
        **_columns(_TEXT, "worst_light off"),
        **_columns(_FLOAT, "metamerism strength"),
        "shade_group": _INTEGER,
        "group_holds": _BOOLEAN,
        **_columns(_TEXT, "tolerance standard_from"),
        **_columns(_INTEGER, "standard_curve_id compared_curve_id"),
        **_MEASUREMENT_COLUMNS,
    },
    "batch_differences": {
        **_BATCH_KEY,
        "illuminant": _TEXT,
        "observer": _INTEGER,
        "passes": _BOOLEAN,
        **_columns(_FLOAT, "delta_e_cmc delta_e_2000 delta_l delta_a delta_b delta_c delta_h"),
        "off": _TEXT,
        **_columns(_FLOAT, "metamerism metamerism_additive lab_l lab_a lab_b"),
    },
    "curves": {"curve_id": _INTEGER, "grid": _TEXT, "reflectance": pl.List(pl.Float32)},
    "photo_checks": {
        **_columns(_TEXT, "item_id verdict"),
        **_columns(_FLOAT, "delta_e delta_l"),
        **_columns(_TEXT, "source sample_id hex family photo_hex photo_family"),
    },
    "sales": {
        "feed": _TEXT,
        "date": _DATE,
        "sku": _TEXT,
        "quantity": _INTEGER,
        "revenue": _FLOAT,
        **_columns(_TEXT, "currency order_id channel"),
        "price": _FLOAT,
        "discount": _FLOAT,
    },
    "stock": {
        "feed": _TEXT,
        "date": _DATE,
        **_columns(_TEXT, "sku location"),
        **_columns(_INTEGER, "on_hand oversold received"),
    },
    "matches": {**_columns(_TEXT, "sku item_id how"), "units": _INTEGER},
    "trends": _trend_schema("family"),
    "shade_trends": _trend_schema("family shade"),
    "category_trends": _trend_schema("category family"),
    "category_shade_trends": _trend_schema("category family shade"),
    "revenues": {
        "period": _DATE,
        **_columns(_TEXT, "category family currency"),
        "units": _INTEGER,
        "revenue": _FLOAT,
    },
    "outlook": _outlook_schema("family category"),
    "shade_outlook": _outlook_schema("family shade category"),
    "appeal": _appeal_schema("family category"),
    "shade_appeal": _appeal_schema("family shade category"),
    "trading": {
        "period": _DATE,
        **_columns(_TEXT, "channel category family season"),
        **_columns(_INTEGER, "units returns"),
        "revenue": _FLOAT,
        "currency": _TEXT,
        **_columns(_FLOAT, "margin full_price_share return_rate on_hand received"),
        **_columns(_FLOAT, "sell_through weeks_of_cover season_sell_through"),
        "last_year_units": _INTEGER,
        "last_year_revenue": _FLOAT,
        "partial": _BOOLEAN,
    },
    "last_week": {
        "week": _DATE,
        **_columns(_TEXT, "channel category family"),
        **_columns(_INTEGER, "units week_before_units last_year_units"),
        **_columns(_FLOAT, "revenue week_before_revenue last_year_revenue"),
        "currency": _TEXT,
    },
    "item_sales": {"item_id": _TEXT, **_columns(_INTEGER, "units earlier_units")},
    "forecasts": _forecast_schema("family"),
    "category_forecasts": _forecast_schema("category family"),
    "combinations": {
        **_columns(_TEXT, "category family partner"),
        **_columns(_INTEGER, "units items_sold"),
        "unit_share": _FLOAT,
    },
    "disagreements": {
        **_columns(_TEXT, "item_id label label_family family hex image"),
        "label_probability": _FLOAT,
    },
    "runs": {
        **_columns(_TEXT, "run_id kind"),
        **_columns(_TIMESTAMP, "started finished"),
        "status": _TEXT,
        **_columns(_INTEGER, "computed reused failed"),
        **_columns(_TEXT, "name"),
        "date": _DATE,
        **_columns(_TEXT, "source message parent settings"),
        "undoable": _BOOLEAN,
    },
}
TREND_TABLES = (
    *("trends", "shade_trends", "category_trends", "category_shade_trends", "matches", "revenues"),
    *("trading", "outlook", "shade_outlook", "appeal", "shade_appeal", "forecasts", "combinations"),
    *("last_week", "item_sales", "category_forecasts"),
)
"""The tables that a `trends` run publishes."""


def scan_with_schema(schema: Schema, files: list[Path] | list[IO[bytes]]) -> pl.LazyFrame:
    """Scan Parquet files lazily with the given schema, whichever version of dyelot wrote them.

    Columns that a file lacks are null, and columns that are not in the schema are ignored. With no
    files, the result is an empty frame.
    """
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
    """Select the columns of `schema` from `rows`, in the schema's order and cast to its types.

    With `pad`, columns that `rows` lacks are added as nulls. Without it they are an error.
    """
    rows = rows.lazy()
    if pad:
        present = rows.collect_schema()
        rows = rows.with_columns(**dict.fromkeys(name for name in schema if name not in present))
    return rows.select(pl.col(name).cast(dtype) for name, dtype in schema.items())


def is_readable_parquet(path: Path) -> bool:
    """Return whether a Parquet file exists and its schema can be read.

    This detects a truncated or overwritten file, but does not read the rows.
    """
    try:
        pl.scan_parquet(path, glob=False).collect_schema()
    except (OSError, pl.exceptions.PolarsError):
        return False
    return True
