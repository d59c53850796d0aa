"""Start real S3 and database servers on loopback. `make servers` installs them."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from getpass import getuser
from pathlib import Path

import s3fs

from tests.running import wait_until

DUMMY_KEY = "not-a-real-key"
DATABASE_PASSWORD = "s3cret/p@ss"


def find_program(name):
    folders = [
        *Path("/usr/lib/postgresql").glob("*/bin"),
        *Path(__file__).parents[1].glob(".venv/*/bin"),
        os.environ["PATH"],
    ]
    if os.environ.get("DYELOT_TEST_WITHOUT_SERVERS"):
        return None
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def aws_variables(endpoint):
    return {
        "AWS_ACCESS_KEY_ID": DUMMY_KEY,
        "AWS_SECRET_ACCESS_KEY": DUMMY_KEY,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": endpoint,
    }


def new_bucket(endpoint):
    """Return a file system for an S3 server, with the name of a new bucket as its `bucket`."""
    s3fs.S3FileSystem.clear_instance_cache()
    files = s3fs.S3FileSystem(
        key=DUMMY_KEY, secret=DUMMY_KEY, endpoint_url=endpoint, use_listings_cache=False
    )
    files.bucket = f"bucket-{secrets.token_hex(4)}"
    files.mkdir(files.bucket)
    return files


@contextmanager
def _running(command, stop=signal.SIGINT, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        try:
            yield
        finally:
            process.send_signal(stop)


def _answers(url):
    with suppress(OSError), urllib.request.urlopen(url, timeout=5):
        return True
    return False


@contextmanager
def s3_server(folder):
    """Yield the endpoint of MinIO, or of moto if MinIO is not installed."""
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    if minio := find_program("minio"):
        variables = {
            "MINIO_ROOT_USER": DUMMY_KEY,
            "MINIO_ROOT_PASSWORD": DUMMY_KEY,
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_BROWSER": "off",
            "HOME": str(folder),
        }
        command = [minio, "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
        with _running(command, env=os.environ | variables):
            wait_until(lambda: _answers(f"{endpoint}/minio/health/cluster"))
            yield endpoint
        return
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        yield endpoint
    finally:
        server.stop()


@contextmanager
def postgres_server():
    """Yield the URL of a new PostgreSQL server, which needs `DATABASE_PASSWORD`."""
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    programs, port = Path(find_program("initdb")).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(DATABASE_PASSWORD)
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder}
        create = ["-D", "data", "-U", "shop", "-A", "scram-sha-256", "--pwfile=password", "-N"]
        create += ["-E", "UTF8", "--no-locale"]
        subprocess.run([programs / "initdb", *create], check=True, capture_output=True, **options)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        with _running([programs / "postgres", "-D", "data", "-k", "", "-F", *address], **options):
            is_ready = [programs / "pg_isready", "-q", *address]
            wait_until(lambda: subprocess.run(is_ready).returncode == 0)
            password = urllib.parse.quote(DATABASE_PASSWORD, safe="")
            yield f"postgresql://shop:{password}@127.0.0.1:{port}/postgres"


@contextmanager
def mysql_server():
    """Yield the URL of a new MySQL server, whose user `root` has no password."""
    program, port = find_program("mysqld"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "--no-defaults", f"--datadir={folder}/data", f"--user={getuser()}"]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        Path(folder, "init.sql").write_text("create database shop;")
        address = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command += [*address, "--mysqlx=OFF", f"--init-file={folder}/init.sql"]
        with _running(command, stop=signal.SIGTERM):
            wait_until(Path(folder, "socket").exists)
            yield f"mysql://root@127.0.0.1:{port}/shop"
