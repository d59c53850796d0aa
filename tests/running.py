"""Run dyelot as users do, and read what it published without dyelot."""

import contextvars
import datetime as dt
import io
import os
import subprocess
import sys
import time
from contextlib import chdir, closing, redirect_stderr, redirect_stdout
from unittest import mock

import polars as pl
import psutil
import pyarrow.parquet as pq
import pytest

from dyelot.catalogues.fetch import arrivals, open_downloader
from dyelot.catalogues.measure import Outcome, PhotoRun, Sighting, measure_slice
from dyelot.cli.app import run
from dyelot.flows.catalogue import load_catalogue
from dyelot.flows.trends import rebuild_trends
from dyelot.loads.sales import load_sales
from dyelot.settings import Settings
from dyelot.store.writer import writing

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


def command(*arguments, status=0, env=None, cwd="."):
    """Run a command in this process, which saves importing Prefect. Returns (stdout, stderr)."""
    with (
        mock.patch.dict(os.environ, env or {}),
        mock.patch("sys.argv", ["dyelot", *map(str, arguments)]),
        mock.patch("signal.signal"),
        chdir(cwd),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as end,
    ):
        contextvars.copy_context().run(run)
    assert end.value.code == status, err.getvalue()
    return out.getvalue(), err.getvalue()


def real_command(*arguments, status=0, **options):
    """Run a command as a process of its own. Returns (stdout, stderr)."""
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


def load(source, store, date=1, settings=None, confirm=True, **catalogue):
    """A catalogue run in this process, for tests of the rules rather than of Prefect."""
    settings = Settings.parse(settings or {}).override(
        store=store, catalogue={"source": source, **catalogue}
    )
    with (
        writing(settings) as writer,
        mock.patch("dyelot.flows.catalogue.measure_photos", _measure_here),
    ):
        return load_catalogue(writer, day(date), settings, confirm=confirm)


def _measure_here(locations, cache, settings):
    plan, order = (
        cache.plan(locations),
        PhotoRun(settings.palette, cache.recipe, cache.write_known()),
    )
    done = []
    with closing(open_downloader(settings)) as downloader:
        for group in arrivals([Sighting(*row) for row in plan.pending.rows()], downloader):
            for photo, found in group:
                done.append(
                    (
                        photo,
                        found if isinstance(found, Outcome) else measure_slice(order, [found])[0],
                    )
                )
    return pl.concat([plan.reused, cache.keep(done)]) if done else plan.reused


def sell(source, store, date=1, settings=None, **sales):
    settings = Settings.parse(settings or {}).override(
        store=store, sales={"source": source, **sales}
    )
    with writing(settings) as writer:
        return load_sales(writer, day(date), settings)


def trends(store, **options):
    settings = Settings().override(store=store, trends=options)
    with writing(settings) as writer:
        return rebuild_trends(writer, settings)


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path
