"""Record a listing's items, with the outcomes of their photos, in the feed's log."""

import polars as pl

from dyelot.errors import DyelotError, Failure
from dyelot.feedback.summary import pluralise
from dyelot.products.catalogues.cache import PhotoCache
from dyelot.products.catalogues.derive import images_table
from dyelot.products.catalogues.listing_log import PHOTO_SCHEMA, RECORDS, diff_listing
from dyelot.products.catalogues.sharded_listing import ShardedListing
from dyelot.products.catalogues.unchanged import load_digest, repeated_load
from dyelot.settings import CatalogueSettings
from dyelot.store.ledger import Run
from dyelot.store.shards import SpilledFrames
from dyelot.store.writer import Writer


def record_items(
    writer: Writer,
    run: Run,
    listing: ShardedListing,
    outcomes: pl.DataFrame,
    cache: PhotoCache,
    options: CatalogueSettings,
    corrections: pl.DataFrame | None,
) -> list[Failure]:
    """Add a listing's changed items to the listing log, and return its failed photos by reason.

    The items are stored when the run commits. The counts of measured, reused and failed photos are
    set on `run`. If more than `max_failed_share` of the photos failed, raises DyelotError and
    stores no item. The load's `corrections` are needed only to tell whether anything has changed.
    """
    outcomes = cache.with_cached_failures(outcomes)
    failed = outcomes.drop_nulls("reason")
    run.failed = failed.height
    run.computed = int(outcomes["computed"].sum()) - int(failed["computed"].sum())
    run.reused = outcomes.height - run.computed - run.failed
    failures = _failures_by_reason(_with_outcomes(listing.photos.scan(), failed))
    if run.failed > options.max_failed_share * outcomes.height:
        if run.parent is None:  # a load within a backfill must not commit
            photos = _with_outcomes(listing.photos.scan(), outcomes)
            _publish_failed_images(writer, photos, cache.recipe)
        error = DyelotError(
            f"{run.failed:,} of {pluralise(outcomes.height, 'photo')} failed, more than "
            f"max_failed_share ({options.max_failed_share:g}), so the listing was not loaded.\n"
            + "\n".join(map(describe_failed_photos, failures))
        )
        error.failures = failures
        raise error
    tables = [listing.items.scan(), listing.photos.scan().with_row_index()]
    tables += [outcomes.lazy().drop("computed")]
    tables += [] if corrections is None else [corrections.lazy()]
    settings = [run.settings.get(name) for name in ("words", "card", "card_within")]
    run.digest = load_digest(tables, cache.recipe, settings)
    if not repeated_load(writer, run):
        _record_changes(writer, run, listing, outcomes, cache.recipe)
    cache.compact()
    return failures


def describe_failed_photos(failure: Failure) -> str:
    """Return a line for the summary, such as "2 missing, such as a.jpg: there is no such file"."""
    return f"{failure.count:,} {failure.reason}, such as {failure.example}"


def _record_changes(
    writer: Writer, run: Run, listing: ShardedListing, outcomes: pl.DataFrame, recipe: str
) -> None:
    """Add the items that differ from the feed's previous listing to the log, a shard at a time.

    `recipe` is the hash of the palette settings with which the items' photos were measured.
    """
    changes = writer.changes
    records = RECORDS.scan(changes)
    changed = SpilledFrames(changes)
    for shard in listing.shards():
        is_own = pl.col("location").is_in(shard.photos["location"].implode())
        photos = _with_outcomes(shard.photos.lazy(), outcomes.filter(is_own))
        photo_lists = photos.lazy().group_by("item_id").agg(photos=pl.struct(*PHOTO_SCHEMA))
        items = shard.items.lazy().join(photo_lists, on="item_id", how="left")
        items = items.with_columns(recipe=pl.lit(recipe))
        changed.add(diff_listing(records.filter(shard.in_range), items, str(run.name), run.number))
    if changed.height:
        RECORDS.add(changes, changed.scan())
    RECORDS.compact(changes)


def _with_outcomes(photos: pl.LazyFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
    """Join each photo to its outcome. Photos that are not in `outcomes` are dropped."""
    joined = photos.join(outcomes.lazy(), on="location", maintain_order="left")
    return joined.collect(engine="streaming")


def _failures_by_reason(failed: pl.DataFrame) -> list[Failure]:
    """Count the distinct failed photos by reason, the commonest first, each with an example."""
    reasons = (
        failed.unique("location", keep="first", maintain_order=True)
        .group_by("reason")
        .agg(pl.len(), pl.col("image", "detail").first())
        .sort("len", "reason", descending=[True, False])
    )
    return [
        Failure("photos", reason, count, f"{image}: {detail}")
        for reason, count, image, detail in reasons.rows()
    ]


def _publish_failed_images(writer: Writer, photos: pl.DataFrame, recipe: str) -> None:
    """Add a failed run's new photos to the `images` table, so that users see why photos failed.

    The table is committed at once. `recipe` is the hash of the run's palette settings.
    """
    photos = photos.with_columns(recipe=pl.lit(recipe), flags=pl.lit(""))
    published = writer.changes.read("images").collect()
    new = images_table(photos, photos).join(published, on=["item_id", "image"], how="anti")
    writer.changes.publish("images", pl.concat([published, new], how="diagonal"))
    writer.commit()
