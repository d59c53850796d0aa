"""Users' text in files that a spreadsheet may open."""

import polars as pl


def spreadsheet_safe(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before what would be run as a formula. dyelot's readers take it off."""
    formula = text.str.contains(r"^[=+\-@\t\r]") & ~text.str.contains(r"^[+-]?[\d.]+$")
    return pl.when(formula).then("'" + text).otherwise(text).name.keep()
