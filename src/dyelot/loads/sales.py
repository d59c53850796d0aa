"""Load files of sales into a feed."""

import datetime as dt

from dyelot.errors import InputError
from dyelot.feedback.summary import Summary, counted
from dyelot.remote.copies import existing
from dyelot.sales.history import add_export
from dyelot.sales.matching import match_skus
from dyelot.sales.overlap import check_overlap, publish_sales
from dyelot.sales.read import read_sales
from dyelot.sales.totals import describe_sales
from dyelot.settings import Settings
from dyelot.store.writer import Writer
from dyelot.urls import public_location


def load_sales(
    writer: Writer, date: dt.date, settings: Settings, *, publish: bool = True
) -> Summary:
    """Record files that were exported on `date`: all of them, or on any fault none."""
    sales, changes, notes = settings.sales, writer.changes, list[str]()
    if not sales.source:
        raise InputError("name the files of sales, here or as `source` under [sales]")
    with writer.run("sales", name=sales.feed, date=date, source=", ".join(sales.source)) as run:
        for number, source in enumerate(existing(sales.source, settings.downloads)):
            add_export(
                writer,
                run,
                number,
                public_location(source),
                sales.overlap,
                read_sales(source, settings, notes),
            )
        facts = {"Read": f"{counted(run.computed + run.reused, 'line')} into feed {sales.feed!r}"}
        if publish:
            publish_sales(writer, sales.feed)
            lines = changes.read("sales").filter(feed=sales.feed)
            matched, remarks = match_skus(lines, changes.read("skus")).describe()
            facts, notes = facts | describe_sales(lines) | matched, notes + remarks
        else:
            check_overlap(writer, run)
    return writer.summary(run, "Sales", facts, notes)
