"""Refuse a listing that is more likely an accident than the end of so many items."""

import polars as pl

from dyelot.catalogues.history import RECORDS, listed_by
from dyelot.catalogues.listing import Listing
from dyelot.errors import InputError
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

_MOST_DELISTED = 0.5  # of a feed
# A folder that goes whole may be one retired product's, unless it held this share of the feed, or
# more photos than a product has. With under three it is, whatever their share.
_FOLDER_SHARE, _MANY_PHOTOS, _FEW_PHOTOS = 0.08, 100, 3
_CONFIRM = "If it is right, repeat with --confirm, or set `confirm` under [catalogue]."


def refuse_mass_delisting(writer: Writer, run: Run, listing: Listing) -> None:
    """Compare with the listing that is in force on the run's date."""
    before = _listed_before(writer, run)
    gone = before.join(listing.items, on="item_id", how="anti")
    of_all = f"of the {before.height:,} items of feed {run.name!r}, so it was not recorded"
    if gone.height > _MOST_DELISTED * before.height:
        raise InputError(
            f"this listing would delist {gone.height:,} {of_all}. If it is cut off, export it "
            f"again. If it is another market's, give it its own --feed. {_CONFIRM}"
        )
    if not listing.is_folder or gone.is_empty():
        return
    least = max(min(_FOLDER_SHARE * before.height, _MANY_PHOTOS), _FEW_PHOTOS)
    vanished = _folders(gone).filter(pl.col("len") >= least)
    vanished = vanished.join(_folders(listing.items), on="folder", how="anti")
    if vanished.height:
        folder, count = vanished.sort(-pl.col("len"), "folder").row(0)
        raise InputError(
            f"the subfolder {folder!r} is gone or empty, which would delist {count:,} {of_all}. "
            f"If it is not mounted, mount it. {_CONFIRM}"
        )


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
