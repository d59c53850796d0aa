"""Refuse a listing that is more likely an accident than the end of so many items."""

from dyelot.catalogues.history import RECORDS, listed_by
from dyelot.catalogues.listing import Listing
from dyelot.errors import InputError
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

_MOST_DELISTED = 0.5  # of a feed


def refuse_mass_delisting(writer: Writer, run: Run, listing: Listing) -> None:
    """Compare with the listing that is in force on the run's date."""
    earlier = [
        load
        for load in writer.loads("catalogue")
        if load.name == run.name and load is not run and load.day <= run.day
    ]
    if not earlier:
        return
    in_force = max(earlier, key=lambda load: (load.day, load.number))
    records = RECORDS.scan(writer.changes)
    before = listed_by(records, str(run.name), in_force.number).select("item_id").collect()
    gone = before.join(listing.items, on="item_id", how="anti")
    if gone.height > _MOST_DELISTED * before.height:
        raise InputError(
            f"this listing would delist {gone.height:,} of the {before.height:,} items of feed "
            f"{run.name!r}, so it was not recorded. If it is cut off, export it again. If it "
            "is another market's, give it its own --feed. If it is right, repeat with "
            "--confirm."
        )
