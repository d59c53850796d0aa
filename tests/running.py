"""Run dyelot as users do, and read what it published without dyelot."""

import contextvars
import datetime as dt
import io
import os
import subprocess
import sys
import time
from contextlib import chdir, contextmanager, nullcontext, redirect_stderr, redirect_stdout
from unittest import mock

import polars as pl
import psutil
import pyarrow.parquet as pq
import pytest
from prefect import Task

from dyelot import flows
from dyelot.cli.app import run
from dyelot.flows.decorator import flow_of, steps_of
from dyelot.pipeline.jobs.calibrate import calibrate as record_calibration
from dyelot.pipeline.loads import KINDS
from dyelot.products.catalogues.measure_group import ThisProcess
from dyelot.settings import Settings
from dyelot.tasks.batches import BatchRunner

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


@contextmanager
def without_prefect():
    """Run tasks as plain functions, and photos in this process. A real run costs a second more."""
    with (
        mock.patch.object(Task, "__call__", lambda task, *arguments: task.fn(*arguments)),
        mock.patch.object(
            BatchRunner, "map", lambda _, task, batches, limit: map(task.fn, batches)
        ),
        mock.patch("dyelot.tasks.photos.photo_workers", return_value=nullcontext(ThisProcess())),
    ):
        yield


def run_kind(kind, store, date, settings, **section):
    settings = Settings.parse(settings or {}).override(store=store, **{kind: section})
    with without_prefect():
        return steps_of(flow_of(KINDS[kind]))(settings=settings, date=date and day(date))


def load(source, store, date=1, settings=None, confirm=True, **catalogue):
    return run_kind("catalogue", store, date, settings, source=source, confirm=confirm, **catalogue)


def sell(source, store, date=1, settings=None, **sales):
    return run_kind("sales", store, date, settings, source=source, **sales)


def count(source, store, date=None, **stock):
    return run_kind("stock", store, date, None, source=source, **stock)


def reduce(source, store, date=None, dataset="lab", **spectra):
    return run_kind("spectra", store, date, None, source=source, dataset=dataset, **spectra)


def qc(source, store, date=None, **options):
    return run_kind("qc", store, date, None, source=source, **options)


def calibrate(store, **options):
    return record_calibration(Settings().override(store=store, calibrate=options))


def trends(store, **options):
    with without_prefect():
        return steps_of(flows.trends_flow)(store, settings=Settings().override(trends=options))


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path
