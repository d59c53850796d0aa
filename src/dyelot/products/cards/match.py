"""Give each item the nearest colour of a card, if one is near."""

import polars as pl

from dyelot.products.cards.card_log import Card
from dyelot.store.schemas import SCHEMAS

_LAB = ["lab_l", "lab_a", "lab_b"]
_DECIMALS = 2


def with_card_colours(items: pl.DataFrame, palettes: pl.DataFrame, card: Card) -> pl.DataFrame:
    """Add `card_colour` and `card_delta_e`, for the colour of the palette that names the item."""
    if card.colours.is_empty():
        kinds = {name: SCHEMAS["items"][name] for name in ("card_colour", "card_delta_e")}
        return items.with_columns(pl.lit(None, kind).alias(name) for name, kind in kinds.items())
    from dyelot.colour.difference import nearest_within  # numba, which other runs can do without

    main = palettes.join(items, on=["item_id", "hex"], how="semi").unique("item_id", keep="first")
    choices = card.colours.select(_LAB).to_numpy()
    nearest, difference = nearest_within(main.select(_LAB).to_numpy(), choices, card.within)
    found = main.select("item_id", nearest=nearest, card_delta_e=difference.round(_DECIMALS))
    found = found.filter(pl.col("nearest") >= 0).select(
        "item_id", "card_delta_e", card_colour=pl.lit(card.colours["name"]).gather("nearest")
    )
    return items.join(found, on="item_id", how="left", maintain_order="left")
