"""Turn a listing and the outcomes of its photos into a load of the feed's history."""

import polars as pl

from dyelot.errors import DyelotError
from dyelot.feedback.summary import pluralise
from dyelot.products.catalogues.cache import PhotoCache
from dyelot.products.catalogues.derive import images_table
from dyelot.products.catalogues.listing import Listing
from dyelot.products.catalogues.listing_log import PHOTO_SCHEMA, RECORDS, diff_listing
from dyelot.settings import CatalogueSettings
from dyelot.store.ledger import Run
from dyelot.store.shards import SpilledFrames, shard_filters
from dyelot.store.writer import Writer


def record_items(
    writer: Writer,
    run: Run,
    listing: Listing,
    outcomes: pl.DataFrame,
    cache: PhotoCache,
    settings: CatalogueSettings,
) -> list[str]:
    """Stage the load and count it. Returns why photos failed, and raises if too many did."""
    outcomes = cache.with_cached_failures(outcomes)
    failed = outcomes.drop_nulls("reason")
    run.failed = failed.height
    run.computed = int(outcomes["computed"].sum()) - int(failed["computed"].sum())
    run.reused = outcomes.height - run.computed - run.failed
    failures = _failures_by_reason(_with_outcomes(listing.photos, failed))
    if run.failed > settings.max_failed_share * outcomes.height:
        if run.parent is None:
            _publish_attempts(writer, _with_outcomes(listing.photos, outcomes), cache.recipe)
        raise DyelotError(
            f"{run.failed:,} of {pluralise(outcomes.height, 'photo')} failed, more than "
            f"max_failed_share ({settings.max_failed_share:g}), so the listing was not recorded.\n"
            + "\n".join(failures)
        )
    _record_changes(writer, run, listing, outcomes, cache.recipe)
    cache.compact()
    return failures


def _record_changes(
    writer: Writer, run: Run, listing: Listing, outcomes: pl.DataFrame, recipe: str
) -> None:
    changes = writer.changes
    records = RECORDS.scan(changes)
    deltas = SpilledFrames(changes)
    for shard in shard_filters(listing.items.lazy()):
        photos = _with_outcomes(listing.photos.filter(shard), outcomes)
        lists = photos.lazy().group_by("item_id").agg(photos=pl.struct(*PHOTO_SCHEMA))
        items = listing.items.lazy().filter(shard).join(lists, on="item_id", how="left")
        items = items.with_columns(recipe=pl.lit(recipe))
        deltas.add(diff_listing(records.filter(shard), items, str(run.name), run.number))
    if deltas.height:
        RECORDS.add(changes, deltas.scan())
    RECORDS.compact(changes)


def _with_outcomes(photos: pl.DataFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
    return photos.join(outcomes, on="location", maintain_order="left")


def _failures_by_reason(failed: pl.DataFrame) -> list[str]:
    """Say in a line a reason how many distinct photos failed, with an example."""
    reasons = (
        failed.unique("location", keep="first", maintain_order=True)
        .group_by("reason")
        .agg(pl.len(), pl.col("image", "detail").first())
        .sort("len", "reason", descending=[True, False])
    )
    return [
        f"{count:,} {reason}, such as {image}: {detail}"
        for reason, count, image, detail in reasons.rows()
    ]


def _publish_attempts(writer: Writer, photos: pl.DataFrame, recipe: str) -> None:
    """Give a failed run's photos a row in `images`, if they have none, so that users see why."""
    photos = photos.with_columns(recipe=pl.lit(recipe), flags=pl.lit(""))
    published = writer.changes.read("images").collect()
    tried = images_table(photos, photos).join(published, on=["item_id", "image"], how="anti")
    writer.changes.publish("images", pl.concat([published, tried], how="diagonal"))
    writer.commit()
