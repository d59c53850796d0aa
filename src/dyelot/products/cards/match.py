"""Match each item to the nearest colour on the retailer's colour card."""

import polars as pl

from dyelot.products.cards.card_log import Card
from dyelot.store.schemas import SCHEMAS

_LAB = ["lab_l", "lab_a", "lab_b"]
_DECIMALS = 2


def with_card_colours(items: pl.DataFrame, palettes: pl.DataFrame, card: Card) -> pl.DataFrame:
    """Match each item's main colour to the nearest colour on the retailer's colour card.

    The new columns are `card_colour` and `card_delta_e`, the CIEDE2000 difference. Both are null
    if the item has no palette, or if no card colour is within the card's tolerance.
    """
    if card.colours.is_empty():
        dtypes = {name: SCHEMAS["items"][name] for name in ("card_colour", "card_delta_e")}
        return items.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in dtypes.items())
    from dyelot.colour.difference import nearest_within  # loads numba, which is slow

    main = palettes.join(items, on=["item_id", "hex"], how="semi").unique("item_id", keep="first")
    card_lab = card.colours.select(_LAB).to_numpy()
    nearest, difference = nearest_within(main.select(_LAB).to_numpy(), card_lab, card.within)
    matches = main.select("item_id", nearest=nearest, card_delta_e=difference.round(_DECIMALS))
    matches = matches.filter(pl.col("nearest") >= 0).select(
        "item_id", "card_delta_e", card_colour=pl.lit(card.colours["name"]).gather("nearest")
    )
    return items.join(matches, on="item_id", how="left", maintain_order="left")
