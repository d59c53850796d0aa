"""A shop whose colours' appeals are known, with four traps for whoever counts units.

Black sells out, orange is marked down, pink goes to the best styles, and blue's range is cut.
With several locations, few of them carry olive. With returns, white comes back the most.
It shares no code with the product.
"""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.planning.plan import plan_from
from dyelot.analysis.trends.publish import compute_trends
from dyelot.settings import TrendsSettings
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.writer import open_writer

START = dt.date(2023, 1, 2)  # a Monday
# By shade: its family, its appeal, and how often it is offered.
COLOURS = {
    "black": ("black", 1.5, 5),
    "white": ("white", 1.0, 3),
    "grey": ("grey", 0.9, 2),
    "beige": ("beige", 1.0, 2),
    "red": ("red", 0.8, 2),
    "pink": ("pink", 1.0, 2),
    "orange": ("orange", 0.6, 2),
    "olive": ("green", 1.3, 2),
    "navy": ("blue", 1.0, 2),
    "sky": ("blue", 1.0, 2),
}
CATEGORIES = ("Coats", "Shirts", "Skirts")
ELASTICITY = 2.0
SIZES = (0.1, 0.25, 0.3, 0.25, 0.1)
LOCATIONS = (0.1, 0.15, 0.05, 0.2, 0.1, 0.1, 0.05, 0.05, 0.1, 0.1)


@dataclass(frozen=True)
class Recipe:
    styles: int = 1400
    weeks: int = 104
    pace: float = 4.0  # units a week, of an ordinary colourway of an ordinary style
    luck: float = 0.25  # the spread among colourways, in the logarithm
    noise: float = 0.0  # the same among a colourway's weeks
    sizes: tuple = (1.0,)  # their shares of demand
    replenished: bool = False  # weekly, to a level that ignores colour; or else bought once
    delivered_every: int = 1  # weeks, if it is replenished
    cover: float = 1.6  # times the usual demand until the next delivery
    counted_every: int = 1  # weeks
    counted_before_delivery: bool = False
    coupons: float = 0.0  # the share of lines at a fifth off
    locations: tuple = (1.0,)  # their shares of demand; only the first three carry olive
    has_sales_locations: bool = True
    returns: float = 0.0  # the share of lines that come back, and four times that for white
    has_launches: bool = True
    has_stock: bool = True
    has_styles: bool = True
    shuffled: bool = False  # the colours are dealt out again, so that they explain nothing


@dataclass
class Simulated:
    tables: dict
    wanted: pl.DataFrame
    """By `item_id` and `date`: the `units` that were wanted at full price."""

    def read(self, name):
        rows = self.tables.get(name, pl.DataFrame(schema=SCHEMAS[name]))
        return conform(SCHEMAS[name], rows, pad=True)

    def trends(self, **settings):
        return compute_trends(self.read, TrendsSettings(**settings), dt.date(2030, 1, 1))

    def appeal(self, name="appeal"):
        """Return that table with each row's `truth`, against the average recent option."""
        facts, _, tables = self.trends()
        truths = {family: appeal for family, appeal, _ in COLOURS.values()}
        truth = pl.col("family").replace_strict(truths)
        recent = facts.items.filter(pl.col("recent_weeks_on_sale") > 0).with_columns(truth=truth)
        means = pl.concat([recent.with_columns(category=None), recent], how="vertical_relaxed")
        means = means.group_by("category").agg(mean=pl.mean("truth"))
        rows = tables[name].join(means, on="category", nulls_equal=True)
        return rows.with_columns(truth=truth / pl.col("mean"))

    def store(self, folder):
        """Publish the tables straight into a store."""
        with open_writer(folder) as writer, writer.run("simulation"):
            for name in self.tables:
                writer.changes.publish(name, self.read(name))
        return folder


def simulate(seed, recipe=None, **changes):
    recipe = recipe or Recipe(**changes)
    rng = np.random.default_rng(seed)
    items = _range(recipe, rng)
    item, age = np.nonzero(np.arange(items["life"].max()) < items["life"].to_numpy()[:, None])
    weeks = items[item].with_columns(item=item, age=age, week=pl.col("launch") + age)
    weeks = _with_demand(weeks.filter(pl.col("week") < recipe.weeks), recipe, rng)
    rows = _trade(weeks, items.height, recipe, rng).filter(pl.col("week") >= 0)
    if recipe.shuffled:
        order = rng.permutation(items.height)
        items = items.with_columns(pl.col("family", "shade").gather(order))
    items = items.filter(pl.col("launch") + pl.col("life") > 0)
    wanted = rows.group_by("item_id", "date").agg(units=pl.sum("at_full_price"))
    return Simulated(_tables(items, rows, recipe, rng), wanted)


def full_price_sales(seed, recipe):
    """Buy as much as a half-year will want at full price, for styles that are mostly new.

    Returns the share of it that sells so by last year's mix and by the plan, and how often the
    plan's range holds the demand.
    """
    shop = simulate(seed, replace(recipe, weeks=130, styles=recipe.styles * 130 // 104))
    season = DateRange(START + dt.timedelta(weeks=104), START + dt.timedelta(weeks=130, days=-1))
    cell = ["category", "family", "shade"]
    items = shop.tables["items"].select("item_id", *cell)
    wanted = shop.wanted.filter(pl.col("date") >= season.first).join(items, on="item_id")
    wanted = wanted.group_by(cell).agg(wanted=pl.sum("units"))
    total = wanted["wanted"].sum()
    in_last_season = pl.col("date").is_between(*season.years_back(1))
    sold = shop.tables["sales"].filter(in_last_season, pl.col("quantity") > 0)
    sold = sold.join(shop.tables["skus"], on="sku").join(items, on="item_id").group_by(cell).len()
    mix = sold.select(*cell, mix=pl.col("len") / pl.sum("len") * total)
    planned = plan_from(shop.read, season, total).rows
    rows = wanted.join(mix, on=cell, how="left").join(planned, on=cell, how="left").fill_null(0)
    return rows.select(
        mix=pl.min_horizontal("wanted", "mix").sum() / total,
        plan=pl.min_horizontal("wanted", "units").sum() / total,
        covered=pl.col("wanted").is_between("low", "high").mean(),
    ).row(0)


def _date(week):
    return pl.lit(START) + pl.duration(weeks=week)


def _range(recipe, rng):
    """Return a row an item."""
    popularity = rng.lognormal(0, 0.7, recipe.styles)
    launch = rng.integers(-20, recipe.weeks - 4, recipe.styles)
    odds = np.tile([float(weight) for *_, weight in COLOURS.values()], (recipe.styles, 1))
    odds[:, list(COLOURS).index("pink")] *= popularity**2
    odds[launch > 45, list(COLOURS).index("sky")] *= 0.1
    preference = np.argsort(rng.exponential(size=odds.shape) / odds)
    style, place = np.nonzero(np.arange(len(COLOURS)) < rng.integers(1, 7, (recipe.styles, 1)))
    colours = pl.DataFrame(
        [(shade, *rest[:2]) for shade, rest in COLOURS.items()],
        ["shade", "family", "appeal"],
        orient="row",
    )
    return colours[preference[style, place]].with_columns(
        number=style,
        style=pl.format("S{}", pl.lit(style)),
        item_id=pl.format("S{}-{}", pl.lit(style), pl.lit(place)),
        category=pl.Series(CATEGORIES).gather(style % len(CATEGORIES)),
        popularity=popularity[style] * recipe.pace,
        luck=rng.lognormal(0, recipe.luck, len(style)),
        launch=launch[style],
        life=rng.integers(16, 36, recipe.styles)[style],
        full_price=rng.choice([20.0, 35.0, 60.0], recipe.styles)[style],
        own_markdown=rng.integers(3, 10, len(style)),
    )


def _with_demand(weeks, recipe, rng):
    """Add each item-week's `price`, and its `rate` of demand at full price."""
    is_ending = (pl.col("age") >= pl.col("life") - 5) & (pl.col("number") % 2 == 0)
    is_slow = (pl.col("family") == "orange") & (pl.col("age") >= pl.col("own_markdown"))
    depth = pl.when(is_ending).then(0.5).when(is_slow).then(0.7).otherwise(1.0)
    season = 1 + 0.3 * (2 * np.pi * pl.col("week") / 52).sin()
    weather = rng.lognormal(0, 0.25, (recipe.styles, weeks["age"].max() + 1))
    chance = weather[weeks["number"], weeks["age"]] * rng.lognormal(0, recipe.noise, weeks.height)
    usual = pl.col("popularity") * season * (-pl.col("age") / 40).exp()
    return weeks.with_columns(
        depth=depth, usual=usual, rate=usual * pl.col("appeal") * pl.col("luck") * pl.lit(chance)
    )


def _trade(weeks, count, recipe, rng):
    """Return a row for each size, location and week, with what was `on_hand` and what `sold`."""
    size_of, location_of = np.indices((len(recipe.sizes), len(recipe.locations))).reshape(2, -1)
    shares = np.outer(recipe.sizes, recipe.locations).ravel()
    stock = np.zeros((count, len(shares)), np.int64)
    parts = []
    for (age,), rows in weeks.sort("age", "item").group_by("age", maintain_order=True):
        item = rows["item"].to_numpy()
        sizes = shares * ((rows["shade"] != "olive").to_numpy()[:, None] | (location_of < 3))
        if recipe.replenished:
            level = (
                recipe.cover * recipe.delivered_every * rows["usual"].to_numpy()[:, None] * sizes
            )
            delivered = (np.ceil(level).astype(np.int64) - stock[item]).clip(0)
            delivered *= age % recipe.delivered_every == 0
        else:
            buy = (0.85 * rows["popularity"] * rows["life"]).to_numpy()[:, None] * sizes
            delivered = np.ceil(buy).astype(np.int64) * (age == 0)
        stock[item] += delivered
        received = delivered * recipe.counted_before_delivery
        rate = rows["rate"].to_numpy()[:, None] * sizes
        at_full_price = rng.poisson(rate)
        lift = rows["depth"].to_numpy()[:, None] ** -ELASTICITY
        sold = np.minimum(at_full_price + rng.poisson(rate * (lift - 1)), stock[item])
        price = (pl.col("full_price") * pl.col("depth")).round(2)
        for column, (size, location) in enumerate(zip(size_of, location_of, strict=True)):
            part = rows.select("item_id", "family", "week", price=price).with_columns(
                sku=pl.col("item_id") + f"-{size}",
                location=pl.lit(f"Shop {location}" if location_of.any() else None, pl.String),
                date=_date(pl.col("week")),
                on_hand=stock[item, column] - received[:, column],
                received=received[:, column],
                sold=sold[:, column],
                at_full_price=at_full_price[:, column],
            )
            parts.append(part.filter(sizes[:, column] > 0))
        stock[item] -= sold
    return pl.concat(parts)


def _tables(items, rows, recipe, rng):
    lines = rows.select("sku", "family", "location", "date", "price")
    lines = lines[np.repeat(np.arange(rows.height), rows["sold"])]
    paid = pl.col("price") * pl.lit(np.where(rng.random(lines.height) < recipe.coupons, 0.8, 1))
    day = pl.col("date") + pl.duration(days=pl.lit(rng.integers(7, size=lines.height)))
    sales = lines.with_columns(feed=pl.lit("main"), date=day, quantity=1, revenue=paid)
    chance = recipe.returns * np.where(lines["family"] == "white", 4, 1)
    returns = sales.filter(rng.random(sales.height) < chance)
    sales = pl.concat([sales, returns.with_columns(-pl.col("quantity", "revenue"))])
    sales = sales.drop("price", "family", *([] if recipe.has_sales_locations else ["location"]))
    items = items.with_columns(cost=0.4 * pl.col("full_price"))
    if recipe.has_launches:
        last_day = _date(pl.col("launch") + pl.col("life")) - pl.duration(days=1)
        items = items.with_columns(launched=_date(pl.col("launch")), ended=last_day)
    counts = rows.filter(pl.col("week") % recipe.counted_every == 0)
    return {
        "items": items if recipe.has_styles else items.drop("style"),
        "listings": items.select(
            "item_id", feed=pl.lit("main"), valid_from=_date(pl.lit(recipe.weeks))
        ),
        "prices": items.select("item_id", "full_price", "cost", valid_from=START),
        "skus": rows.select("sku", "item_id").unique(maintain_order=True),
        "sales": sales,
        "stock": (counts if recipe.has_stock else counts.clear()).with_columns(feed=pl.lit("main")),
    }
