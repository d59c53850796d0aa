"""Turn a listing and the outcomes of its photos into a load of the feed's history."""

import polars as pl

from dyelot.catalogues.cache import PhotoCache
from dyelot.catalogues.derive import images_table
from dyelot.catalogues.history import PHOTO, differences, listed_by, record_log
from dyelot.catalogues.listing import Listing
from dyelot.errors import DyelotError, InputError
from dyelot.feedback.summary import counted
from dyelot.settings import CatalogueSettings
from dyelot.store.large import Pile, shards
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer


def refuse_mass_delisting(writer: Writer, run: Run, listing: Listing) -> None:
    """Compare with the listing that is in force on the run's date."""
    loads = [r for r in writer.loads("catalogue") if r.name == run.name and r is not run]
    earlier = [(r.date, r.number) for r in loads if r.date and run.date and r.date <= run.date]
    if not earlier:
        return
    before = (
        listed_by(record_log(writer.changes).scan(), str(run.name), max(earlier)[1])
        .select("item_id")
        .collect()
    )
    gone = before.join(listing.items, on="item_id", how="anti").height
    if 2 * gone > before.height:
        raise InputError(
            f"this listing would delist {gone:,} of the {before.height:,} items of feed "
            f"{run.name!r}, so it was not recorded. If it is cut off, export it again. If it "
            "is another market's, give it its own --feed. If it is right, repeat with "
            "--confirm."
        )


def record_listing(
    writer: Writer,
    run: Run,
    listing: Listing,
    outcomes: pl.DataFrame,
    cache: PhotoCache,
    settings: CatalogueSettings,
) -> list[str]:
    """Stage the load and count it. Returns why photos failed, and raises if too many did."""
    outcomes = cache.with_reasons(outcomes)
    failed = outcomes.drop_nulls("reason")
    run.failed, run.computed = (
        failed.height,
        int(outcomes["computed"].sum()) - int(failed["computed"].sum()),
    )
    run.reused = outcomes.height - run.computed - run.failed
    failures = failures_by_reason(
        _with_outcomes(listing.photos, failed).unique("location", keep="first", maintain_order=True)
    )
    if run.failed > settings.max_failed_share * outcomes.height:
        if run.parent is None:
            tried = _with_outcomes(listing.photos, outcomes)
            _publish_attempts(
                writer, tried.with_columns(recipe=pl.lit(cache.recipe), flags=pl.lit(""))
            )
        raise DyelotError(
            f"{run.failed:,} of {counted(outcomes.height, 'photo')} failed, more than "
            f"max_failed_share ({settings.max_failed_share:g}), so the listing was not recorded.\n"
            + "\n".join(failures)
        )
    log, deltas = record_log(writer.changes), Pile(writer.changes)
    for shard in shards(listing.items.lazy()):
        photos = _with_outcomes(listing.photos.filter(shard), outcomes)
        lists = photos.lazy().group_by("item_id").agg(photos=pl.struct(*PHOTO))
        items = (
            listing.items.lazy()
            .filter(shard)
            .join(lists, on="item_id", how="left")
            .with_columns(recipe=pl.lit(cache.recipe))
        )
        deltas.add(differences(log.scan().filter(shard), items, settings.feed, run.number))
    if deltas.height:
        log.add(deltas.scan())
    log.compact()
    cache.compact()
    return failures


def _with_outcomes(photos: pl.DataFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
    return photos.join(outcomes, on="location", maintain_order="left")


def failures_by_reason(photos: pl.DataFrame) -> list[str]:
    """Say in a line a reason how many photos failed, with an example."""
    reasons = (
        photos.drop_nulls("reason")
        .group_by("reason")
        .agg(pl.len(), pl.coalesce("image", "item_id").first(), pl.col("detail").first())
        .sort("len", "reason", descending=[True, False])
    )
    return [
        f"{count:,} {reason}, such as {image}: {detail}"
        for reason, count, image, detail in reasons.rows()
    ]


def _publish_attempts(writer: Writer, photos: pl.DataFrame) -> None:
    """Give a failed run's photos a row in `images`, if they have none, so that users see why."""
    published = writer.changes.read("images").collect()
    tried = images_table(photos, photos).join(published, on=["item_id", "image"], how="anti")
    writer.changes.publish("images", pl.concat([published, tried], how="diagonal"))
    writer.commit()
