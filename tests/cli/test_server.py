"""The private Prefect server: its database of run history, and flushing that history."""

import sqlite3
from contextlib import closing

import pytest
from prefect import flow, get_client, task

from dyelot.cli.server import flush_history
from dyelot.cli.server_database import PrefectDatabase
from tests.running import real_command, table, write


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "prefect.db")) as connection, connection:
        connection.execute("create table flow_run (name)")
        connection.execute("create table alembic_version as select 'second' as version_num")
        connection.executemany("insert into flow_run values (?)", [["x" * 100]] * 1000)
    PrefectDatabase(tmp_path).mark_migrated()
    return PrefectDatabase(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a database" * 1000,
        lambda data: data[: len(data) // 2],
        lambda data: data[:40_960] + b"\xff" * 8192 + data[49_152:],
    ],
    ids=["emptied", "overwritten", "cut short", "bad pages"],
)
def test_a_damaged_database_is_detected_and_kept_under_another_name(database, tmp_path, damage):
    assert not database.is_damaged()
    file = tmp_path / "prefect.db"
    file.write_bytes(damaged := damage(file.read_bytes()))
    assert database.is_damaged()
    assert database.set_aside().read_bytes() == damaged
    assert (database.is_damaged(), database.is_migrated()) == (False, False)


def test_a_database_whose_schema_rolled_back_is_migrated_again(database, tmp_path):
    assert database.is_migrated()
    with closing(sqlite3.connect(tmp_path / "prefect.db")) as connection, connection:
        connection.execute("update alembic_version set version_num = 'first'")
    assert (database.is_damaged(), database.is_migrated()) == (False, False)


def test_a_command_replaces_a_damaged_database_and_warns(tmp_path, store):
    home = write(tmp_path / "home/prefect/prefect.db", "not a database" * 1000).parents[1]
    PrefectDatabase(home / "prefect").mark_migrated()
    source = write(tmp_path / "sales.csv", "date,sku\n2024-01-01,a\n")
    _, stderr = real_command("sales", source, "--store", store, env={"DYELOT_HOME": str(home)})
    assert "set aside" in stderr
    assert "may lack the end" not in stderr
    assert table(store, "sales").height == 1


def test_flush_history_waits_until_the_last_task_is_recorded(server):
    """`flush_history` uses Prefect's internals, so this test fails when they change."""
    flow(lambda: task(lambda: 1, name="last")(), name="flushed")()
    flush_history()
    with get_client(sync_client=True) as client:
        (run,) = [run for run in client.read_task_runs() if run.name.startswith("last")]
    assert run.state.is_completed()
