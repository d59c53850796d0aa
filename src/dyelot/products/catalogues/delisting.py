"""Refuse a listing that would delist so many items that it is probably incomplete."""

import os

import polars as pl

from dyelot.errors import InputError
from dyelot.products.catalogues.listing import Listing
from dyelot.products.catalogues.listing_log import RECORDS, records_as_of
from dyelot.products.catalogues.redaction import has_hashed_id
from dyelot.store.ledger import Run
from dyelot.store.shards import shard_filters
from dyelot.store.writer import Writer

_MAX_DELISTED_SHARE = 0.5  # of the feed's items
# One product's folder usually has this many photos. The loss of a smaller folder is always allowed.
_PHOTOS_PER_PRODUCT = range(3, 9)
# The loss of a whole subfolder is refused from this share of the feed, or this number of photos.
_SUSPICIOUS_SHARE = 0.05
_SUSPICIOUS_SHARE_FOR_ONE_PRODUCT = 0.1
_SUSPICIOUS_PHOTO_COUNT = 100
_CONFIRM_HINT = (
    "If the items really are gone, run again with --confirm, or set `confirm` under [catalogue]."
)


def refuse_mass_delisting(writer: Writer, run: Run, listing: Listing) -> None:
    """Raise InputError if a new listing lacks over half of its feed's items, or a big subfolder.

    A listing is one day's full list of products, and a feed is one shop's series of listings. Items
    that a listing lacks would be delisted. The new listing is compared with the feed's listing that
    is in force on the run's date.
    """
    ids = listing.items.lazy().select("item_id")
    previous_shards, delisted_shards = [], []
    for shard in shard_filters(ids):
        previous_shards.append(_previously_listed_ids(writer, run, shard))
        if previous_shards[-1].height:
            listed = ids.filter(shard).collect()
            delisted_shards.append(previous_shards[-1].join(listed, on="item_id", how="anti"))
    if not delisted_shards:
        return
    previous, delisted = pl.concat(previous_shards), pl.concat(delisted_shards)
    of_feed = f"of the {previous.height:,} items in feed {run.name!r}"
    if delisted.height > _MAX_DELISTED_SHARE * previous.height:
        advice = (
            "If the file is incomplete, export it again. If the file is for another shop or "
            "market, load it under a different name with --feed."
        )
        if delisted.select(has_hashed_id(pl.col("item_id")).any()).item():
            advice = (
                "The item ids were made from photo URLs, so they change when the URLs do. If each "
                "export signs the URLs afresh, add an item_id column."
            )
        raise InputError(
            f"the listing was not loaded, because it would delist {delisted.height:,} {of_feed}. "
            "Items that a new catalogue file leaves out are marked as no longer on sale. "
            f"{advice} {_CONFIRM_HINT}"
        )
    if listing.folder is None or delisted.is_empty():
        return
    for description, count in _lost_subfolders(listing.folder, previous, delisted).items():
        if _is_suspicious_loss(count, previous.height):
            raise InputError(
                f"the listing was not loaded, because {description}, which would delist "
                f"{count:,} {of_feed}. If the photos are on a network share that is not mounted, "
                f"mount it. {_CONFIRM_HINT}"
            )


def _lost_subfolders(root: str, previous: pl.DataFrame, delisted: pl.DataFrame) -> dict[str, int]:
    """Return the photo count of each subfolder that lost all its photos, keyed by a description.

    Subfolders that are symbolic links also get one combined entry, since they may all point to the
    same unmounted drive.
    """
    emptied = _count_by_folder(delisted).join(_count_by_folder(previous), on=["folder", "len"])
    counts = dict(emptied.sort(-pl.col("len"), "folder").rows())
    losses = {f"the subfolder {name!r} has lost all its photos": n for name, n in counts.items()}
    links = [name for name in counts if os.path.islink(os.path.join(root, name))]
    if links:
        description = f"symbolic links such as {links[0]!r} no longer lead to any photos"
        losses[description] = sum(counts[n] for n in links)
    return losses


def _is_suspicious_loss(count: int, feed_size: int) -> bool:
    """Whether losing a subfolder of `count` photos is more likely an accident than intended.

    `feed_size` is the number of items before the loss. A loss is suspicious if it is a large number
    of photos or a large share of the items. The share must be larger for a subfolder that is the
    size of one product's, and the loss of a still smaller subfolder is never suspicious.
    """
    if count < _PHOTOS_PER_PRODUCT.start:
        return False
    limit = _SUSPICIOUS_SHARE_FOR_ONE_PRODUCT if count in _PHOTOS_PER_PRODUCT else _SUSPICIOUS_SHARE
    return count / feed_size >= limit or count >= _SUSPICIOUS_PHOTO_COUNT


def _previously_listed_ids(writer: Writer, run: Run, shard: pl.Expr) -> pl.DataFrame:
    """Return a shard of the item ids in the listing that came before the one that `run` is loading.

    Only loads of the same feed (one shop's series of catalogue files, `run.name`) count. Each load
    has a `day`, the date that its file describes. The load with the latest day on or before the
    run's own is used.
    """
    earlier = [
        load
        for load in writer.loads("catalogue")
        if load.name == run.name and load is not run and load.day <= run.day
    ]
    if not earlier:
        return pl.DataFrame(schema={"item_id": pl.String})
    latest = max(earlier, key=lambda load: (load.day, load.number))
    records = RECORDS.scan(writer.changes).filter(shard)
    return records_as_of(records, str(run.name), latest.number).select("item_id").collect()


def _count_by_folder(items: pl.DataFrame) -> pl.DataFrame:
    """Return each `folder` with `len`, the number of items under it at any depth.

    The items must come from a folder of photos, where an item's id is its photo's path.
    """
    parent = pl.col("folder").str.extract(r"(?s)^(.*)/")
    level = items.select(folder="item_id", len=1)
    levels = []
    while level.height:
        level = level.with_columns(folder=parent).drop_nulls().group_by("folder").sum()
        levels.append(level)
    return pl.concat(levels).group_by("folder").sum()
