"""Detect a listing that reuses another feed's item ids for different products.

Feeds share items by id, so such a listing would overwrite the other feed's items.
"""

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.products.catalogues.listing_log import RECORDS, records_as_of
from dyelot.products.catalogues.logs import PAST_NAMES
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer


def check_shared_ids(writer: Writer, run: Run, *, confirmed: bool) -> list[str]:
    """Check whether the listing being loaded reuses another feed's item ids for other products.

    A feed is one shop's series of listings, and only ids that are new to this feed are checked. If
    an id has both a different colour and a different title in the other feed, raises InputError,
    unless the user has `confirmed` the load. If only the colour differs, or the load is confirmed,
    returns a note for the summary.
    """
    conflicts = _colour_conflicts(writer, run)
    if conflicts.is_empty():
        return []
    remedy = (
        f"If these are different products, load this listing with --id-prefix {run.name}/ to keep "
        "the two feeds' ids apart."
    )
    title_conflicts = conflicts.filter(
        pl.col("title").str.to_lowercase() != pl.col("title_other").str.to_lowercase()
    )
    if title_conflicts.height and not confirmed:
        example = title_conflicts.row(0, named=True)
        raise InputError(
            "the listing was not loaded, because it shares "
            f"{pluralise(title_conflicts.height, 'item id')} with another feed, which gives a "
            "different title and colour for each. "
            f"For example, {example['item_id']!r} is {example['title']!r} ({example['family']}) in "
            f"this listing, but {example['title_other']!r} ({example['family_other']}) in feed "
            f"{example['feed_other']!r}. {remedy} If these are the same products, run again with "
            "--confirm."
        )
    return [
        f"This listing shares {pluralise(conflicts.height, 'item id')} with another feed whose "
        f"photos show a different colour, such as {conflicts['item_id'][0]!r}. Each such id counts "
        f"as one item, which takes its colour from the newest listing. {remedy}"
    ]


def _colour_conflicts(writer: Writer, run: Run) -> pl.DataFrame:
    """Return the run's new items whose id seems to mean a different product in another feed.

    A feed is one shop's series of catalogue files, and an item is new if the run's feed has never
    listed it before. The item is compared with the item of the same id in each other feed's latest
    file, whose columns get the suffix `_other`. The two conflict if they differ in colour family
    and have no photo in common (`keys` holds their photos' content hashes).
    """
    loads = writer.loads("catalogue")
    by_date = sorted(loads, key=lambda load: (load.day, load.number))
    latest_runs = {str(load.name): load.number for load in by_date if load.name != run.name}
    if not latest_runs:
        return pl.DataFrame()
    records = RECORDS.scan(writer.changes)
    earlier_runs = [load.number for load in loads if load.name == run.name and load is not run]
    known = records.filter(pl.col("run").is_in(earlier_runs))
    new = records_as_of(records, str(run.name), run.number).join(known, on="item_id", how="anti")
    new_ids = new.select("item_id").collect().lazy()
    same_ids = records.join(new_ids, on="item_id", how="semi")
    in_other_feeds = pl.concat(
        records_as_of(same_ids, feed, number) for feed, number in latest_runs.items()
    )
    return (
        _with_photo_family(writer, new)
        .join(_with_photo_family(writer, in_other_feeds), on="item_id", suffix="_other")
        .filter(
            pl.col("family") != pl.col("family_other"),
            pl.col("keys").list.set_intersection("keys_other").list.len() == 0,
        )
        .unique("item_id")
        .sort("item_id")
        .collect()
    )


def _with_photo_family(writer: Writer, records: pl.LazyFrame) -> pl.LazyFrame:
    """Return items with their photos' content hashes, `keys`, and their first photo's `family`.

    `records` holds the items as rows of the listing log. The colour family is the one that the
    photo alone gave, without calibration.
    """
    names = PAST_NAMES.scan(writer.changes).filter("main", pl.col("calibration").is_null())
    families = names.group_by("key").agg(pl.col("family").sort_by("run").last())
    keys = pl.col("photos").list.eval(pl.element().struct["key"]).list.drop_nulls()
    with_keys = records.select("feed", "item_id", "title", keys=keys)
    return with_keys.with_columns(key=pl.col("keys").list.first()).join(families, on="key")
