import os
from pathlib import Path

import pytest
from hypothesis import settings

import dyelot.tasks  # noqa: F401  (turns Prefect's analytics off)
from dyelot import Settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

for name in [name for name in os.environ if name.startswith("PREFECT_API")]:
    del os.environ[name]  # never a developer's own server


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["DYELOT_HOME"] = str(shared / "home")


@pytest.fixture(scope="session")
def server(_own_home):
    """A real Prefect server on loopback, for flows in this process and commands in others."""
    from dyelot.cli.server import starting_server
    from dyelot.photos.palettes.workers import photo_workers

    with starting_server() as started, started.connected(), photo_workers(Settings().palette):
        yield {"PREFECT_API_URL": started.url, "PREFECT_API_AUTH_STRING": started.password}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "the [store]"


@pytest.fixture(scope="session")
def demo(server, tmp_path_factory):
    """The demo's store. Tests that use it share the xdist group `demo`, and must not change it."""
    from tests.running import command

    folder = tmp_path_factory.mktemp("demo")
    assert "made up" in command("demo", folder, env=server)[1]
    return folder / "store"


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    """The URL of an S3 server on loopback: MinIO if it is installed, and otherwise moto."""
    from tests.servers import s3_server

    with s3_server(tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture
def s3(s3_endpoint, monkeypatch):
    """A file system for the S3 server, whose `bucket` is new and empty. AWS's variables are set."""
    from tests.servers import aws_variables, new_bucket

    for name, value in aws_variables(s3_endpoint).items():
        monkeypatch.setenv(name, value)
    return new_bucket(s3_endpoint)


@pytest.fixture(scope="session")
def postgres():
    """The URL of a PostgreSQL server on loopback, with its password."""
    from tests.servers import find_program, postgres_server

    if not find_program("initdb"):
        pytest.skip("PostgreSQL is not installed")
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def mysql():
    """The URL of a MySQL server on loopback."""
    from tests.servers import find_program, mysql_server

    if not find_program("mysqld"):
        pytest.skip("MySQL is not installed")
    with mysql_server() as url:
        yield url
