"""Stage the public tables of items, a shard of them at a time."""

from collections.abc import Sequence

import polars as pl

from dyelot.products.cards.card_log import card_in_force
from dyelot.products.cards.match import with_card_colours
from dyelot.products.catalogues.derive import read_catalogue
from dyelot.products.catalogues.logs import PAST_NAMES
from dyelot.products.catalogues.skus import settle_skus
from dyelot.products.items.calibration import distrusted_labels
from dyelot.products.items.corrections import corrected_colours, with_items
from dyelot.products.items.disagreements import disagreements, past_disagreements
from dyelot.products.items.families import colour_items
from dyelot.products.items.family_corrections import refiled
from dyelot.products.items.labels import with_words
from dyelot.products.items.learning import Learnt, learn
from dyelot.products.items.measured import (
    colours_of,
    publish_samples_as_items,
    standards_of_items,
    whole_palette,
)
from dyelot.products.items.photo_checks import check_photos, photo_colours, with_doubts
from dyelot.products.items.photos import lost_names
from dyelot.products.items.styles import with_styles
from dyelot.spectral.spectra.datasets import Datasets
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS
from dyelot.store.shards import SpilledFrames
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer

_OVERRIDDEN = ("family", "shade", "hex", "multicolour", "confidence", "colour_source")


def publish_items(writer: Writer, runs: Sequence[Run] = ()) -> list[str]:
    """Derive every table of items afresh, whichever runs changed them, and link spectra."""
    changes = writer.changes
    items = _publish_catalogue(writer)
    skus = changes.read("skus")
    datasets = Datasets(writer)
    datasets.publish(skus if items.height else None)
    samples = datasets.named_samples()
    if samples is not None and not items.height:
        publish_samples_as_items(changes, samples)
        for table in ("disagreements", "card", "photo_checks"):
            changes.publish_empty(table)
        return []
    learnt = learn(writer, items.parts)
    _publish_colours(writer, items, samples, learnt)
    PAST_NAMES.compact(changes)
    return distrusted_labels(learnt) + lost_names(writer)


def _publish_catalogue(writer: Writer) -> SpilledFrames:
    """Stage the tables that need no colours. Returns the items, with their words."""
    changes = writer.changes
    items, listings, images, claims = (
        SpilledFrames(changes),
        SpilledFrames(changes),
        SpilledFrames(changes),
        SpilledFrames(changes),
    )
    prices = SpilledFrames(changes)
    for catalogue in read_catalogue(writer):
        items.add(with_words(catalogue.items))
        listings.add(catalogue.listings)
        prices.add(catalogue.prices)
        images.add(catalogue.images)
        claims.add(catalogue.claims)
    changes.publish("listings", listings.scan())
    changes.publish("prices", prices.scan())
    changes.publish("images", images.scan())
    settled = settle_skus(claims.scan())
    changes.publish("skus", settled.skus)
    changes.publish("feed_skus", settled.feed_skus)
    return items


def _measured(changes: Transaction, samples: pl.LazyFrame | None) -> pl.DataFrame:
    """Return the palette of each item that has a spectrum, or else a standard."""
    sources = {"standard": standards_of_items(changes)}
    if samples is not None:
        linked = samples.drop_nulls("hex").join(
            changes.read("skus"), left_on="sample_id", right_on="sku", maintain_order="left"
        )
        sources = {"spectrum": linked, **sources}
    palettes = [
        whole_palette(colours_of(rows, "item_id", "sample_id"), name)
        for name, rows in sources.items()
    ]
    return pl.concat(palettes).unique("item_id", keep="first").collect()


def _overrides(corrected: pl.DataFrame, measured: pl.DataFrame) -> pl.DataFrame:
    """Return the palette of each item that is corrected to a colour, or else was measured."""
    sources = [whole_palette(corrected.lazy().drop_nulls("hex"), "correction"), measured.lazy()]
    return pl.concat(sources, how="diagonal").unique("item_id", keep="first").collect()


def _corrections(writer: Writer) -> pl.DataFrame:
    """Return each corrected `item_id` with its newest `COLOUR`."""
    corrected = with_items(writer, corrected_colours(writer).lazy()).drop_nulls("item_id")
    return corrected.drop("feed", "sku").unique("item_id", keep="first").collect()


def _publish_colours(
    writer: Writer, bare: SpilledFrames, samples: pl.LazyFrame | None, learnt: Learnt
) -> None:
    changes = writer.changes
    corrected = _corrections(writer)
    measured = _measured(changes, samples)
    overrides = _overrides(corrected, measured)
    families = corrected.filter(pl.col("hex").is_null()).select("item_id", "family")
    card = card_in_force(writer)
    items, palettes = SpilledFrames(changes), SpilledFrames(changes)
    doubts = [pl.DataFrame(schema=SCHEMAS["disagreements"])]
    checks = [pl.DataFrame(schema=SCHEMAS["photo_checks"])]
    for part in bare.parts():
        coloured = colour_items(writer, part, learnt)
        checks.append(check_photos(measured, photo_colours(changes, coloured)))
        own = with_doubts(overrides.join(part, on="item_id", how="semi"), checks[-1])
        rows = part.join(coloured.items, on="item_id", how="left", maintain_order="left")
        judged = rows.join(own, on="item_id", how="anti").join(families, on="item_id", how="anti")
        if learnt.is_current:
            doubts.append(disagreements(judged))
        else:
            doubts.append(past_disagreements(writer, judged, coloured.palettes))
        rows = rows.update(own.select("item_id", *_OVERRIDDEN), on="item_id")
        rows, colours = refiled(rows, _with_overrides(coloured.palettes, own), families)
        items.add(with_card_colours(rows, colours, card))
        palettes.add(colours)
    changes.publish("items", with_styles(items.scan()))
    changes.publish("palettes", palettes.scan())
    changes.publish("card", card.colours)
    changes.publish("photo_checks", pl.concat(checks).sort(-pl.col("delta_e"), "item_id"))
    surest_first = pl.concat(doubts).sort("label_probability", "item_id", nulls_last=True)
    changes.publish("disagreements", surest_first)


def _with_overrides(palettes: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    columns = list(SCHEMAS["palettes"])
    if overrides.is_empty():
        return palettes.select(columns)
    others = palettes.join(overrides, on="item_id", how="anti").select(columns)
    both = pl.concat([others, overrides.select(columns)], how="vertical_relaxed")
    return both.sort("item_id", "rank")
