"""Feeds share items by id. Refuse a listing whose ids are plainly those of other products."""

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.products.catalogues.listing_log import RECORDS, listed_by
from dyelot.products.catalogues.logs import PAST_NAMES
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer


def check_shared_ids(writer: Writer, run: Run, *, confirmed: bool) -> list[str]:
    """Look at the ids that a staged load brings to its feed. Returns notes on doubtful ones."""
    recoloured = _recoloured(writer, run)
    if recoloured.is_empty():
        return []
    remedy = f"If they are other products, load this feed with --id-prefix {run.name}/."
    retitled = recoloured.filter(
        pl.col("title").str.to_lowercase() != pl.col("title_other").str.to_lowercase()
    )
    if retitled.height and not confirmed:
        first = retitled.row(0, named=True)
        raise InputError(
            f"another feed has {pluralise(retitled.height, 'id')} of this listing under another "
            f"title and colour, so it was not recorded: {first['item_id']!r} is "
            f"{first['title']!r} ({first['family']}) here, and {first['title_other']!r} "
            f"({first['family_other']}) in feed {first['feed_other']!r}. {remedy} If they are the "
            "same, repeat with --confirm."
        )
    return [
        f"Another feed shows {pluralise(recoloured.height, 'item')} in another colour, such as "
        f"{recoloured['item_id'][0]!r}, and the newest listing prevails. {remedy}"
    ]


def _recoloured(writer: Writer, run: Run) -> pl.DataFrame:
    """Return the feed's new items that another feed lists with other photos and another family."""
    loads = writer.loads("catalogue")
    by_date = sorted(loads, key=lambda load: (load.day, load.number))
    latest = {str(load.name): load.number for load in by_date if load.name != run.name}
    if not latest:
        return pl.DataFrame()
    records = RECORDS.scan(writer.changes)
    earlier = [load.number for load in loads if load.name == run.name and load is not run]
    known = records.filter(pl.col("run").is_in(earlier))
    new = listed_by(records, str(run.name), run.number).join(known, on="item_id", how="anti")
    ids = new.select("item_id").collect().lazy()
    theirs = records.join(ids, on="item_id", how="semi")
    others = pl.concat(listed_by(theirs, feed, number) for feed, number in latest.items())
    return (
        _with_family(writer, new)
        .join(_with_family(writer, others), on="item_id", suffix="_other")
        .filter(
            pl.col("family") != pl.col("family_other"),
            pl.col("keys").list.set_intersection("keys_other").list.len() == 0,
        )
        .unique("item_id")
        .sort("item_id")
        .collect()
    )


def _with_family(writer: Writer, records: pl.LazyFrame) -> pl.LazyFrame:
    """Return records with their photos' `keys`, and the uncalibrated `family` of the first."""
    names = PAST_NAMES.scan(writer.changes).filter("main", pl.col("calibration").is_null())
    families = names.group_by("key").agg(pl.col("family").sort_by("run").last())
    keys = pl.col("photos").list.eval(pl.element().struct["key"]).list.drop_nulls()
    photographed = records.select("feed", "item_id", "title", keys=keys)
    return photographed.with_columns(key=pl.col("keys").list.first()).join(families, on="key")
