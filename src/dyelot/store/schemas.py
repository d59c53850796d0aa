"""The public tables. docs/tables.md explains each column."""

import polars as pl

_TEXT, _COUNT, _REAL = pl.String(), pl.Int64(), pl.Float64()
_DAY, _MOMENT, _FLAG = pl.Date(), pl.Datetime("us", "UTC"), pl.Boolean()


def _all(kind: pl.DataType, names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names.split(), kind)


SCHEMAS: dict[str, dict[str, pl.DataType]] = {
    "items": {
        **_all(_TEXT, "item_id category title label family shade hex"),
        "multicolour": _FLAG,
        **_all(_TEXT, "colour_source image"),
        **_all(_DAY, "first_seen last_seen launched ended"),
    },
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
    "spectra": {
        **_all(_TEXT, "dataset sample_id item_id model_id"),
        "cluster": pl.UInt8(),
        "coefficients": pl.List(pl.Float32),
        **_all(_REAL, "lab_l lab_a lab_b"),
        **_all(_TEXT, "hex family shade"),
        **_all(_REAL, "rmse gfc delta_e"),
        "condition": _TEXT,
        "position": _COUNT,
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
        **_all(_TEXT, "source message"),
    },
}
