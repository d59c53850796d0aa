"""Analysts query one snapshot with SQL, or build dbt models on the generated sources."""

import json
import os
import subprocess

import duckdb
import pytest

import dyelot
from dyelot import InputError
from dyelot.store.dictionary import TABLES
from tests.running import command, sell, write
from tests.servers import find_program

UNITS_BY_FAMILY = """
    select family, sum(quantity) as units
    from {sales} join {skus} using (sku) join {items} using (item_id)
    where family is not null group by family order by family"""


def by_duckdb(store):
    paths = {name: f"read_parquet('{store}/{name}/*.parquet') as {name}" for name in TABLES}
    return duckdb.sql(UNITS_BY_FAMILY.format(**paths)).fetchall()


@pytest.mark.xdist_group("demo")
def test_a_query_agrees_with_duckdb(demo):
    query = UNITS_BY_FAMILY.format(**{name: name for name in TABLES})
    assert dyelot.Store(demo).sql(query).rows() == by_duckdb(demo)
    lines = command("sql", query, "--store", demo, "--json")[0].splitlines()
    assert [tuple(json.loads(line).values()) for line in lines] == by_duckdb(demo)
    assert "[" in command("sql", "select flags from images", "--store", demo, "--csv")[0]


@pytest.mark.xdist_group("demo")
def test_the_declared_types_are_those_that_duckdb_sees(demo):
    for name, table in TABLES.items():
        seen = duckdb.sql(f"from '{demo}/{name}/*.parquet'").types
        assert seen == [duckdb.sqltype(column.sql_type) for column in table.columns.values()]


def test_a_query_sees_one_snapshot_and_text_stays_text(tmp_path, store):
    sell(write(tmp_path / "1.csv", "date,sku\n2024-01-01,=cmd()\n"), store)
    snapshot = dyelot.Store(store)
    sell(write(tmp_path / "2.csv", "date,sku\n2024-01-02,b\n"), store, 2)
    assert snapshot.sql("select count(*) from sales").item() == 1
    out, _ = command("sql", "select sku from sales order by date", "--store", store, "--csv")
    assert out == "sku\n'=cmd()\nb\n"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("select * from item", "items"),
        ("select colour from items", "colour"),
        ("delete from sales", "must be a SELECT"),
        ("select (", "cannot be run"),
    ],
)
def test_a_wrong_query_is_explained(tmp_path, store, query, cause):
    sell(write(tmp_path / "1.csv", "date,sku\n2024-01-01,a\n"), store)
    with pytest.raises(InputError, match=cause):
        dyelot.Store(store).sql(query)


@pytest.mark.xdist_group("demo")
@pytest.mark.skipif(not find_program("dbt"), reason="dbt is not installed")
def test_dbt_builds_a_model_on_the_generated_sources(demo, tmp_path):
    write(tmp_path / "models/sources.yml", command("schema", "--dbt", "--store", demo)[0])
    sources = {name: f"{{{{ source('dyelot', '{name}') }}}} as {name}" for name in TABLES}
    write(tmp_path / "models/units.sql", UNITS_BY_FAMILY.format(**sources))
    write(tmp_path / "dbt_project.yml", "name: shop\nprofile: shop\n")
    profile = "{target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}"
    write(tmp_path / "profiles.yml", f"shop: {profile}\n")
    quiet = {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1", "HOME": str(tmp_path)}
    build = [find_program("dbt"), "--no-version-check", "build"]
    subprocess.run(build, cwd=tmp_path, env=os.environ | quiet, check=True)
    with duckdb.connect(tmp_path / "shop.duckdb") as warehouse:
        assert warehouse.sql("from units").fetchall() == by_duckdb(demo)
