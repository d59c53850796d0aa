"""Refuse a listing that is more likely an accident than the end of so many items."""

import os

import polars as pl

from dyelot.errors import InputError
from dyelot.products.catalogues.listing import Listing
from dyelot.products.catalogues.listing_log import RECORDS, listed_by
from dyelot.products.catalogues.redaction import has_hashed_id
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

_MOST_DELISTED = 0.5  # of a feed
_PRODUCT_PHOTOS = range(3, 9)  # fewer in a folder that goes are never remarked on
# A folder that goes whole is an accident from these shares of the feed, or so many photos.
_SHARE, _SHARE_IF_A_PRODUCTS, _MANY_PHOTOS = 0.05, 0.1, 100
_CONFIRM = "If it is right, repeat with --confirm, or set `confirm` under [catalogue]."


def refuse_mass_delisting(writer: Writer, run: Run, listing: Listing) -> None:
    """Compare with the listing that is in force on the run's date."""
    before = _listed_before(writer, run)
    gone = before.join(listing.items, on="item_id", how="anti")
    of_all = f"of the {before.height:,} items of feed {run.name!r}, so it was not recorded"
    if gone.height > _MOST_DELISTED * before.height:
        cause = (
            "If it is cut off, export it again. If it is another market's, give it its own --feed."
        )
        if gone.select(has_hashed_id(pl.col("item_id")).any()).item():
            cause = "If its URLs are signed anew each time, add an item_id column."
        raise InputError(f"this listing would delist {gone.height:,} {of_all}. {cause} {_CONFIRM}")
    if listing.folder is None or gone.is_empty():
        return
    for what, count in _losses(listing.folder, before, gone).items():
        if _is_large(count, before.height):
            raise InputError(
                f"{what}, which would delist {count:,} {of_all}. If a share is not mounted, "
                f"mount it. {_CONFIRM}"
            )


def _losses(root: str, before: pl.DataFrame, gone: pl.DataFrame) -> dict[str, int]:
    """Count the photos of each subfolder that has lost all it had, and of broken links together."""
    emptied = _folders(gone).join(_folders(before), on=["folder", "len"])
    counts = dict(emptied.sort(-pl.col("len"), "folder").rows())
    losses = {f"the subfolder {name!r} has lost all its photos": n for name, n in counts.items()}
    links = [name for name in counts if os.path.islink(os.path.join(root, name))]
    if links:
        losses[f"links such as {links[0]!r} lead to no photos"] = sum(counts[n] for n in links)
    return losses


def _is_large(count: int, total: int) -> bool:
    if count < _PRODUCT_PHOTOS.start:
        return False
    share = _SHARE_IF_A_PRODUCTS if count in _PRODUCT_PHOTOS else _SHARE
    return count / total >= share or count >= _MANY_PHOTOS


def _listed_before(writer: Writer, run: Run) -> pl.DataFrame:
    earlier = [
        load
        for load in writer.loads("catalogue")
        if load.name == run.name and load is not run and load.day <= run.day
    ]
    if not earlier:
        return pl.DataFrame(schema={"item_id": pl.String})
    in_force = max(earlier, key=lambda load: (load.day, load.number))
    records = RECORDS.scan(writer.changes)
    return listed_by(records, str(run.name), in_force.number).select("item_id").collect()


def _folders(items: pl.DataFrame) -> pl.DataFrame:
    """Count the items under each `folder`, at any depth. A folder's items have paths for ids."""
    parent = pl.col("folder").str.extract(r"(?s)^(.*)/")
    level = items.select(folder="item_id", len=1)
    levels = []
    while level.height:
        level = level.with_columns(folder=parent).drop_nulls().group_by("folder").sum()
        levels.append(level)
    return pl.concat(levels).group_by("folder").sum()
