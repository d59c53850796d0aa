"""A new kind of load needs its own file, a flow, its settings and one line in `KINDS`."""

import shutil

import polars as pl
import pytest

from dyelot import Settings, Store
from dyelot.flows import backfill_flow, job_flow
from dyelot.flows.decorator import flow
from dyelot.flows.publishing import publish_load
from dyelot.pipeline.jobs.init import scan_folder
from dyelot.pipeline.jobs.repair import repair
from dyelot.pipeline.jobs.undo import undo
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.kind import LoadKind
from dyelot.pipeline.loads.open_load import open_load
from dyelot.settings import Location, Section
from dyelot.store.log import Log
from dyelot.store.schemas import SCHEMAS
from dyelot.tasks.files import fetch_files
from tests.running import day, write

SCHEMA = {"date": pl.Date(), "visitors": pl.Int64()}
LOG = Log("footfall", {"run": pl.Int32(), **SCHEMA})


class FootfallSettings(Section):
    source: Location | None = None


class WithFootfall(Settings):
    footfall: FootfallSettings = FootfallSettings()


@flow("footfall")
def footfall_flow(*, date=None, settings=None):
    with open_load(FOOTFALL, settings, date) as load:
        (file,) = fetch_files(load, [settings.footfall.source], settings.downloads)
        rows = pl.read_csv(file.path).with_columns(run=load.run.number, date=load.run.date)
        LOG.add(load.writer.changes, rows)
        return publish_load(load, settings.mirror, settings.downloads)


def _stage_tables(writer, runs):
    counting = pl.col("run").is_in([run.number for run in writer.loads("footfall")])
    writer.changes.publish("footfall", LOG.scan(writer.changes).filter(counting).sort("date"))
    return []


def _rebuild(writer, damage):
    last = writer.loads("footfall")[-1]
    LOG.replace(writer.changes, writer.changes.read("footfall").with_columns(run=last.number))
    return []


FOOTFALL = LoadKind(
    name="footfall",
    title="Footfall",
    dated_settings=("source",),
    score_source=lambda path, header: "visitors" in header,
    flow=f"{__name__}:footfall_flow",
    logs=("footfall",),
    rebuild_logs=_rebuild,
    stage_tables=_stage_tables,
)


@pytest.mark.usefixtures("server")
def test_a_new_kind_works_with_init_jobs_backfills_undo_and_repair(tmp_path, store, monkeypatch):
    def visitors():
        return Store(store)["footfall"].collect()["visitors"].to_list()

    monkeypatch.setitem(KINDS, "footfall", FOOTFALL)
    monkeypatch.setitem(SCHEMAS, "footfall", SCHEMA)
    monkeypatch.setattr("dyelot.pipeline.loads.kind.Settings", WithFootfall)
    for number in range(1, 6):
        write(tmp_path / f"{day(number)}.csv", f"visitors\n{number}\n")
    assert scan_folder(tmp_path).sources == {"footfall": ["{date}.csv"]}
    settings = WithFootfall(store=store).override(footfall={"source": tmp_path / "{date}.csv"})
    for number in (3, 5):
        job_flow(settings=settings, date=day(number))
    assert visitors() == [3, 4, 5]
    backfill = backfill_flow(settings=settings, first=day(1), last=day(2))
    assert visitors() == [1, 2, 3, 4, 5]
    undo(backfill.run_id, settings)
    shutil.rmtree(store / "_private")
    repair(settings)
    assert visitors() == [3, 4, 5]
