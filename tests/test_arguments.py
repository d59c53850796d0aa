"""The public Python API takes paths, stores and dates in any usual form, and names wrong ones."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from polars.testing import assert_frame_equal

import dyelot
from dyelot import InputError, Settings, SpectralModel, Store, flows
from dyelot.arguments import as_date
from tests.curves import NM, dyed
from tests.prefect_runs import record
from tests.running import day, sell, table, write

FIRST_OF_MARCH = [
    dt.date(2026, 3, 1),
    "2026-03-01",
    " 20260301",
    "2026-03-01T23:59:00Z",
    "2026-03-01 08:00",
    dt.datetime(2026, 3, 1, 23, 59),
    pd.Timestamp("2026-03-01 23:59:59.999999999", tz="America/New_York"),
    np.datetime64("2026-03-01"),
    np.datetime64("2026-03-01T12:00", "ns"),
]
NOT_DATES = [
    "",
    "01/03/2026",
    "2026-02-30",
    "2026-03",
    20260301,
    np.int64(20260301),
    1.5,
    True,
    pd.NaT,
    [2026],
]
NONSENSE = [object(), 1.5, {"a": 1}, [None]]
SPECTRA = dyed(40)


@pytest.mark.parametrize("value", FIRST_OF_MARCH, ids=repr)
def test_a_date_in_any_usual_form(value):
    date = as_date(value, "first")
    assert (type(date), date) == (dt.date, dt.date(2026, 3, 1))


@pytest.mark.parametrize("value", NOT_DATES, ids=repr)
def test_what_is_not_a_date_is_refused_by_name(value):
    with pytest.raises(InputError, match="`first`"):
        as_date(value, "first")


def test_a_timestamp_with_a_zone_is_dated_in_the_shops_zone():
    assert as_date("2026-03-01T23:30:00Z", "date", "Europe/Amsterdam") == dt.date(2026, 3, 2)
    assert as_date("2026-03-01T23:30:00", "date", "Europe/Amsterdam") == dt.date(2026, 3, 1)


@pytest.mark.xdist_group("demo")
def test_a_path_serves_wherever_a_store_does(demo, tmp_path):
    first = table(demo, "sales")["date"].max() + dt.timedelta(1)
    last = first + dt.timedelta(90)
    expected = dyelot.plan(Store(demo), first, last, 1000).rows
    assert_frame_equal(dyelot.plan(str(demo), str(first), pd.Timestamp(last), 1e3).rows, expected)
    assert_frame_equal(dyelot.search(demo, "navy"), dyelot.search(Store(Store(demo)), "navy"))
    assert dyelot.export(str(demo), str(tmp_path / "a.xlsx")).facts


def test_flows_take_a_store_and_dates_in_any_form(server, tmp_path, store):
    for number in (1, 2, 3):
        write(tmp_path / f"{day(number)}.csv", f"date,sku\n{day(number)},a\n")
    sell(tmp_path / f"{day(1)}.csv", store, 1)
    flows.sales_flow(tmp_path / f"{day(2)}.csv", Store(store), date=pd.Timestamp("2024-01-02 9:00"))
    job = {"store": Store(store), "sales": {"source": str(tmp_path / "{date}.csv")}}
    flows.backfill_flow(settings=job, first="2024-01-03", last=np.datetime64("2024-01-03"))
    assert table(store, "runs").filter(kind="sales")["date"].to_list() == [day(1), day(2), day(3)]


@pytest.fixture(scope="module")
def model():
    return SpectralModel("pca").fit(SPECTRA, wavelengths=NM)


def calls(store, folder, model):
    """Each public function, with arguments that are right."""
    season = {"first": "2030-03-01", "last": "2030-05-31"}
    codes = model.encode(SPECTRA)
    return [
        (dyelot.plan, {"store": store, **season, "units": 100, "category": None}),
        (dyelot.export, {"store": store, "path": folder / "a.xlsx", "category": None}),
        (
            lambda store, colours, **more: dyelot.search(store, colours, **more),
            {"store": store, "colours": "red", "limit": 5, "category": None},
        ),
        (
            dyelot.compare,
            {
                "standard": SPECTRA[0],
                "batches": SPECTRA[:2],
                "wavelengths": NM,
                "names": None,
                "lights": "D65",
            },
        ),
        (
            dyelot.extract_palette,
            {
                "photo": np.zeros((9, 9, 3), np.uint8),
                "method": "dyes",
                "colours": 2,
                "keep_background": False,
            },
        ),
        (dyelot.load_settings, {"file": None}),
        (Settings, {"store": store, "workers": 1}),
        (Store, {"folder": store}),
        (Store(store).table, {"name": "items"}),
        (dyelot.Plan(None, [], None).save, {"path": folder / "a.csv"}),
        (SpectralModel.load, {"file": folder / "model.npz"}),
        (model.save, {"file": folder / "model.npz"}),
        (SpectralModel("pca").fit, {"X": SPECTRA, "wavelengths": NM}),
        (model.encode, {"X": SPECTRA}),
        (model.decode, {"cluster": codes.cluster, "coefficients": codes.coefficients}),
        (model.errors, {"X": SPECTRA, "codes": codes}),
        (model.inverse_transform, {"X": model.transform(SPECTRA)}),
        (model.on_grid, {"wavelengths": NM}),
    ]


@pytest.mark.xdist_group("demo")
def test_each_wrong_argument_is_refused_by_name(demo, tmp_path, model):
    mistakes = []
    for function, arguments in calls(demo, tmp_path, model):
        for name in arguments:
            for wrong in NONSENSE:
                try:
                    function(**arguments | {name: wrong})
                    outcome = "accepted"
                except InputError as error:
                    outcome = None if name in str(error) else str(error)
                except Exception as error:
                    outcome = repr(error)
                if outcome:
                    mistakes.append((function.__name__, name, wrong, outcome))
    assert not mistakes, "\n".join(map(str, mistakes))


@pytest.mark.parametrize(
    ("flow", "name"),
    [
        *[("sales_flow", name) for name in ("source", "store", "date", "settings")],
        *[("spectra_flow", name) for name in ("dataset", "plot")],
        *[("job_flow", name) for name in ("config", "since", "confirm")],
        ("catalogue_flow", "source"),
        ("trends_flow", "store"),
    ],
)
def test_a_flow_refuses_a_wrong_argument_by_name(server, tmp_path, monkeypatch, flow, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=name):
        getattr(flows, flow)(**{name: 1.5})
    assert list(tmp_path.iterdir()) == []


SECRET_URL = "http://me:hunter2@127.0.0.1:9/a.csv?token=hunter2"


@pytest.mark.parametrize(
    ("flow", "arguments"),
    [
        ("job_flow", {"config": {"sales": {"source": SECRET_URL}}}),
        ("job_flow", {"config": SECRET_URL}),
        ("job_flow", {"settings": [SECRET_URL]}),
        ("sales_flow", {"source": Path(SECRET_URL)}),
        ("sales_flow", {"source": [Path(SECRET_URL)]}),
    ],
)
def test_a_secret_in_a_wrong_argument_never_reaches_prefect(
    server, tmp_path, monkeypatch, flow, arguments
):
    """The address is private, so it is refused before any request is made."""
    monkeypatch.chdir(tmp_path)
    run = record(getattr(flows, flow), **arguments)
    assert isinstance(run.result, InputError)
    assert "nter2" not in str(run)


def test_a_flow_takes_the_generator_of_a_glob(server, tmp_path, store):
    for number in (1, 2):
        write(tmp_path / f"{number}.csv", f"date,sku\n{day(number)},a\n")
    state = flows.sales_flow(tmp_path.glob("*.csv"), store, return_state=True)
    assert state.result().computed == 2


@pytest.mark.parametrize(
    ("flow", "arguments", "name"),
    [
        ("sales_flow", {"stor": "a"}, "stor"),
        ("backfill_flow", {"first": "2026-03-01"}, "last"),
        ("sales_flow", {"store": ""}, "store"),
        ("sales_flow", {"store": "a\0b"}, "store"),
        ("sales_flow", {"settings": {1: 2}}, "unknown setting 1"),
    ],
)
def test_other_wrong_calls_of_a_flow(server, tmp_path, monkeypatch, flow, arguments, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=name):
        getattr(flows, flow)(**arguments)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.filterwarnings("ignore:Artifact creation outside")
def test_a_flows_function_can_be_called_directly(server, tmp_path, store):
    assert (
        flows.sales_flow.fn(write(tmp_path / "s.csv", "date,sku\n2024-01-01,a\n"), store).computed
        == 1
    )
