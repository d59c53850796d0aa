"""Databases, data lakes and frames give the same tables as a file of the same rows."""

import datetime as dt
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pytest
from adbc_driver_postgresql import dbapi
from deltalake import DeltaTable
from prefect.blocks.system import Secret

from dyelot import InputError, Settings, flows
from dyelot.errors import NetworkError
from dyelot.io.dated import Query
from dyelot.io.remote.object_store import aws_options
from tests.curves import NM, dyed
from tests.pictures import RED, write_shirts
from tests.prefect_runs import record
from tests.running import command, count, day, families, load, reduce, sell, table, write
from tests.servers import DATABASE_PASSWORD, free_port

LINES = pl.DataFrame(
    {"date": [day(1), day(1), day(2)], "sku": ["007", "B", "007"], "qty": [1, 2, 4]}
).with_columns(price=pl.Series([12.345, 20.0, 12.345]))
SOLD = [(day(1), "007", 1, 12.345), (day(1), "B", 2, 40.0), (day(2), "007", 4, 49.38)]
CREATE = "create table orders (date date, sku varchar(9), qty int, price numeric(9, 3))"
INSERT = "insert into orders values " + ", ".join(
    f"('{date}', '{sku}', {units}, {price})" for date, sku, units, price in LINES.rows()
)


def sold(store):
    return sorted(table(store, "sales").select("date", "sku", "quantity", "revenue").rows())


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "mysql"])
def database(request, tmp_path):
    """The location of a database with the table `orders`. Its `run` executes a statement."""
    location = str(tmp_path / f"shop.{request.param}")
    connect = {"duckdb": duckdb.connect, "sqlite": sqlite3.connect, "postgres": dbapi.connect}
    if request.param in ("postgres", "mysql"):
        location = request.getfixturevalue(request.param)
    return _with_orders(location, connect.get(request.param, _connect_to_mysql))


def _connect_to_mysql(url):
    import pymysql
    from yarl import URL

    url = URL(url)
    return pymysql.connect(host=url.host, port=url.port, user=url.user, database=url.name)


class _Database(str):
    def run(self, *statements):
        with closing(self.connect(str(self))) as connection:
            with closing(connection.cursor()) as cursor:
                for statement in statements:
                    cursor.execute(statement)
            connection.commit()


def _with_orders(location, connect):
    database = _Database(location)
    database.connect = connect
    database.run("drop table if exists orders", CREATE, INSERT)
    return database


def test_a_query_is_read_like_a_file(database, store):
    sell(str(database), store, None, query="select * from orders where sku not like 'x%';")
    assert sold(store) == SOLD


@pytest.mark.parametrize("date", ["{date}", "'{date}'", "DATE '{date}'"])
def test_the_date_is_a_parameter(database, store, date):
    sell(str(database), store, 2, query=f"select * from orders where date = {date} -- {{date}}")
    assert sold(store) == SOLD[2:]


def test_a_query_cannot_write(database, store):
    with pytest.raises(InputError):
        sell(str(database), store, None, query="delete from orders")
    sell(str(database), store, None, query="select * from orders")
    assert sold(store) == SOLD


@pytest.mark.parametrize(
    ("query", "cause"),
    [(None, "needs a query"), ("select * from nothing", "nothing"), ("selec 1", "failed")],
)
def test_a_wrong_query_is_explained(database, store, query, cause):
    with pytest.raises(InputError, match=cause):
        sell(str(database), store, None, query=query)


def test_a_job_catches_up_on_the_days_that_its_query_missed(server, tmp_path, store):
    database = _with_orders(str(tmp_path / "shop.duckdb"), duckdb.connect)
    sales = {"source": str(database), "query": "select * from orders where date = {date}"}
    job = Settings(store=store).override(sales=sales)
    for date in (1, 4):
        flows.job_flow(settings=job, date=day(date))
    assert sold(store) == SOLD
    database.run("insert into orders values ('2024-01-04', 'B', 8, 1)")  # it arrives late
    flows.job_flow(settings=job, date=day(5))
    database.run("update orders set qty = 3 where qty = 2")
    flows.backfill_flow(settings=job, first=day(1), last=day(1))
    assert [units for _, _, units, _ in sold(store)] == [1, 3, 4, 8]


def test_formatted_dates_and_longer_texts_are_bound_as_text():
    values = []
    query = Query("""select "{date}", '{date} 00:00', {date:%Y%m}, 'it''s', {date}""", day(2))
    sql = query.with_parameters(lambda value: values.append(value) or "?")
    assert sql == """select "{date}", ?, ?, 'it''s', ?"""
    assert values == ["2024-01-02 00:00", "202401", day(2)]


def test_postgresqls_own_types_are_converted(postgres, store):
    query = """select timestamptz '2024-01-01 23:30+00' as date, 19.99::money as price, 1 as qty,
        123456789012345678901::numeric as sku, 'ff'::bytea as raw, '{"a": 1}'::jsonb as extra,
        'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid as order_id, interval '1 day' as late"""
    sell(postgres, store, None, {"timezone": "Europe/Paris"}, query=query)
    assert sold(store) == [(day(2), "123456789012345678901", 1, 19.99)]
    assert table(store, "sales")["order_id"].item() == "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.mark.parametrize("password", ["${SHOP_DB}", "${secret:shop-db}", DATABASE_PASSWORD, ""])
def test_a_password_reaches_no_table_log_or_parameter(
    server, postgres, store, monkeypatch, password
):
    monkeypatch.setenv("SHOP_DB" if password else "PGPASSWORD", DATABASE_PASSWORD)
    Secret(value=DATABASE_PASSWORD).save("shop-db", overwrite=True)
    url = f"postgresql://shop:{password}@{postgres.rpartition('@')[2]}"
    settings = Settings().override(sales={"query": "select current_date as date, 'a' as sku"})
    seen = record(flows.sales_flow, url, store, settings=settings)
    assert table(store, "sales").height == 1
    stored = repr(table(store, "runs").rows()) + (store / "_private/runs.json").read_text()
    assert not any(part in repr(seen) + stored for part in ("s3cret", "p@ss", "ss@"))


def test_a_wrong_password_is_not_shown_and_a_dead_server_is_retried(postgres, store):
    with pytest.raises(InputError, match="password authentication") as refusal:
        sell(f"postgresql://shop:hun%ter2@{postgres.rpartition('@')[2]}", store, query="select 1")
    assert "ter2" not in str(refusal.value)
    with pytest.raises(NetworkError):
        sell(f"postgresql://127.0.0.1:{free_port()}/shop", store, query="select 1")


def test_listings_stock_and_spectra_come_from_a_database_too(tmp_path, store):
    write_shirts(tmp_path, a=RED)
    spectra = pl.DataFrame(dyed(5), schema=[f"{nm:g}" for nm in NM])
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as connection:
        connection.register("rows", spectra)
        connection.sql("create table lab as from rows")
    load(path, store, query="select 'A' as id, ['a.png'] as images")
    count(path, store, 1, query="select 'A' as sku, 5 as on_hand")
    reduce(path, store, query="select * from lab")
    assert families(store) == {"A": "red"}
    assert (table(store, "stock")["on_hand"].item(), table(store, "spectra").height) == (5, 5)
    said = command("stock", path, "--query", "select 'A' as sku, 7 as stock", "--dry-run")[1]
    assert "7 units" in said


def test_a_delta_table_gives_its_current_rows_and_its_files_are_refused(tmp_path, store):
    lake = tmp_path / "orders"
    pl.concat([LINES, LINES.with_columns(sku=pl.lit("gone"))]).write_delta(
        lake, delta_write_options={"partition_by": ["date"]}
    )
    DeltaTable(lake).delete("sku = 'gone'")
    for files in (f"{lake}/*/*.parquet", list(lake.glob("*/*.parquet")), lake / "date=2024-01-01"):
        with pytest.raises(InputError, match="Delta table"):
            sell(files, store, None)
    sell(lake, store, 2, query="select * from source where date = {date}")
    assert sold(store) == SOLD[2:]
    sell(lake, store, 3)
    assert sold(store) == SOLD


@pytest.mark.parametrize("suffix", ["", "/", "/*/*/*.parquet", "/**/*.parquet"])
def test_the_folders_of_partitioned_parquet_are_columns(tmp_path, store, suffix):
    for (date, sku), rows in LINES.group_by("date", "sku"):
        folder = tmp_path / f"orders/date={date}/sku={sku}"
        folder.mkdir(parents=True)
        rows.drop("date", "sku").write_parquet(folder / "data.parquet")
    write(tmp_path / "orders/_SUCCESS", "")
    sell(f"{tmp_path}/orders{suffix}", store, None)
    assert sold(store) == SOLD


def test_lakes_in_a_bucket_are_read_in_place(s3, tmp_path):
    options = {"aws_endpoint_url": aws_options()["endpoint"], "aws_allow_http": "true"}
    LINES.write_delta(f"s3://{s3.bucket}/delta", storage_options=options)
    LINES.write_parquet(tmp_path / "hive", partition_by="date")
    s3.put(f"{tmp_path}/hive/", f"{s3.bucket}/hive", recursive=True)
    for name in ("delta", "hive"):
        sell(f"s3://{s3.bucket}/{name}", tmp_path / f"{name}-store", None)
        assert sold(tmp_path / f"{name}-store") == SOLD
    with pytest.raises(InputError, match="Delta table"):
        sell(f"s3://{s3.bucket}/delta/**/*.parquet", tmp_path / "store", None)


FRAMES = {
    "Polars": lambda: LINES.with_columns(pl.col("sku").cast(pl.Categorical)),
    "lazy": lambda: LINES.lazy().with_columns(pl.col("price").cast(pl.Decimal(9, 3))),
    "pandas": lambda: LINES.to_pandas().set_index("date").assign(note=[1, "x", None]),
    "Arrow": lambda: LINES.to_arrow(),
    "Arrow reader": lambda: LINES.to_arrow().to_reader(),
    "several": lambda: [LINES[:2], LINES[2:].to_pandas()],
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_is_a_flows_source(server, store, kind):
    seen = record(flows.sales_flow, FRAMES[kind](), store)
    assert sold(store) == SOLD
    assert "12.345" not in repr(seen)


def test_the_other_flows_take_frames_too(server, tmp_path, store, monkeypatch):
    write_shirts(tmp_path, a=RED)
    monkeypatch.chdir(tmp_path)
    flows.catalogue_flow(pd.DataFrame({"id": [7], "image": ["a.png"]}), store)
    flows.stock_flow(pl.DataFrame({"sku": [7], "stock": [Decimal(5)]}), store, date=dt.date.today())
    flows.spectra_flow(pd.DataFrame(dyed(5), columns=NM), store, dataset="lab")
    assert families(store) == {"7": "red"}
    assert (table(store, "stock")["on_hand"].item(), table(store, "spectra").height) == (5, 5)
