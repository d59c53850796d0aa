"""Run dyelot as users do, and read what it published without dyelot."""

import datetime as dt
import os
import subprocess
import sys
import time

import polars as pl
import psutil
import pyarrow.parquet as pq

from dyelot.catalogues.cache import PhotoCache, local_path
from dyelot.catalogues.load import record_listing
from dyelot.catalogues.measure import Order, measure_slice
from dyelot.items.publish import publish_items
from dyelot.catalogues.sources import read_listing
from dyelot.palettes.recipe import recipe
from dyelot.settings import Settings
from dyelot.store.writer import open_writer

CATALOGUE_TABLES = ("items", "listings", "palettes", "images", "skus")


def day(number):
    return dt.date(2024, 1, 1) + dt.timedelta(number - 1)


def start(*arguments, env=None, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "dyelot", *map(str, arguments)],
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def command(*arguments, status=0, **options):
    """Returns (stdout, stderr)."""
    with start(*arguments, **options) as process:
        out, err = process.communicate(timeout=300)
    assert (process.returncode, "Traceback" in err) == (status, False), err
    return out, err


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def table(store, name):
    return pl.from_arrow(pq.read_table(store / name))


def tables(store, names=CATALOGUE_TABLES):
    return {name: sorted(table(store, name).rows(), key=repr) for name in names}


def families(store):
    return dict(table(store, "items").select("item_id", "family").rows())


def load(source, store, date=1, settings=None, **catalogue):
    """A catalogue run in this process, for tests of the rules rather than of Prefect."""
    settings = Settings.parse(settings or {}).override(catalogue={"source": source, **catalogue})
    name = settings.catalogue.feed
    with open_writer(store) as writer, writer.run("catalogue", name=name, date=day(date)) as run:
        listing = read_listing(settings.catalogue)
        cache = PhotoCache(writer.changes, recipe(settings.palette), run.number)
        plan = cache.plan(listing.photos["location"])
        order = Order(settings.palette, cache.recipe, cache.write_known())
        outcomes, pending = [plan.reused], plan.pending.rows()
        while pending:
            done = measure_slice(order, [local_path(photo[0]) for photo in pending])
            outcomes.append(cache.keep(pending[: len(done)], done))
            pending = pending[len(done) :]
        summary = record_listing(
            writer, run, listing, pl.concat(outcomes), cache, settings.catalogue
        )
        publish_items(writer)
    return summary
