"""A deployment carries its job to workers that start empty, or is refused."""

import json
import os
import subprocess
import sys
import uuid
from importlib.resources import files

import duckdb
import pytest
from adbc_driver_postgresql import dbapi
from prefect import get_client
from prefect.blocks.system import Secret
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.deployments import run_deployment

import dyelot
from dyelot import Settings, load_settings
from dyelot.flows import job_flow
from dyelot.io.urls import has_written_secret
from tests.pictures import BLUE, GREEN, RED, saved, shirt
from tests.running import command, day, write
from tests.servers import DATABASE_PASSWORD, find_program

IMAGE = "registry.example/dyelot:1"
CLOUD_JOB = 'store = "s3://b/store"\nsales.source = "s3://b/{date}.csv"\n'


def new_pool(kind="docker", **variables):
    name, properties = uuid.uuid4().hex, {"image": {"type": "string"}, **variables}
    template = {
        "variables": {"type": "object", "properties": properties},
        "job_configuration": {name: f"{{{{ {name} }}}}" for name in properties},
    }
    with get_client(sync_client=True) as client:
        options = {} if kind == "process" else {"base_job_template": template}
        client.create_work_pool(WorkPoolCreate(name=name, type=kind, **options))
    return name


def deployed(name):
    with get_client(sync_client=True) as client:
        return client.read_deployment_by_name(f"dyelot-job/{name}")


def test_the_cloud_config_deploys_with_its_image_and_no_secret(server):
    config, pool = files("dyelot.configs") / "cloud.toml", new_pool()
    flags = ("deploy", config, "--pool", pool, "--image", IMAGE)
    assert "warehouse-password" in command(*flags, status=2)[1]
    Secret(value="hunter2").save("warehouse-password", overwrite=True)
    command(*flags)
    deployment = deployed("cloud")
    assert deployment.job_variables == {"image": IMAGE}
    assert Settings.parse(deployment.parameters["settings"]) == load_settings(config)
    assert "hunter2" not in deployment.model_dump_json()
    assert os.getcwd() not in deployment.model_dump_json()


@pytest.mark.parametrize(
    ("job", "pool", "image", "cause"),
    [
        (CLOUD_JOB, "docker", None, "--image"),
        (CLOUD_JOB, "process", IMAGE, "runs no containers"),
        ('sales.source = "s3://b/s.csv"', "kubernetes", IMAGE, "store = "),
        (f'{CLOUD_JOB}stock.source = "stock.csv"', "docker", IMAGE, "stock.source = "),
        (f'{CLOUD_JOB}stock.source = "mysql://me:hunter2@db/x"', "docker", IMAGE, "password"),
        ('store = "s3://b/store"', "docker", IMAGE, "nothing to load"),
    ],
)
def test_a_deployment_that_cannot_run_is_refused(server, tmp_path, job, pool, image, cause):
    config = write(tmp_path / "job.toml", job)
    flags = ["--pool", new_pool(pool), *(["--image", image] if image else [])]
    refusal = command("deploy", config, *flags, status=2)[1]
    assert cause in refusal
    assert "hunter2" not in refusal


def test_a_path_on_a_mounted_volume_is_accepted(server, tmp_path):
    config = write(tmp_path / "mounted.toml", 'store = "/data/store"\nsales.source = "/data/s.csv"')
    pool = new_pool(volumes={"type": "array", "default": ["/srv/shop:/data:rw"]})
    assert "/data/store" in command("deploy", config, "--pool", pool, "--image", IMAGE)[1]


@pytest.mark.parametrize(
    ("url", "is_secret"),
    [
        ("https://shop.example/feeds/{date}/products.csv?day={date}", False),
        ("https://shop.example/${TOKEN}/products.csv?key=${secret:key}", False),
        ("postgresql://me:${secret:db}@db/shop?sslmode=require", False),
        ("postgresql://me@db/shop", False),
        ("postgresql://me@db/shop?password=x", True),
        ("https://shop.example/f3a9c1d77/products.csv", True),
        ("https://shop.example/products.csv?key=x", True),
        ("https://token@shop.example/products.csv", True),
    ],
)
def test_a_secret_that_is_written_out_is_noticed(url, is_secret):
    assert has_written_secret(url) == is_secret


def _warehouse(request, tmp_path):
    """Create a week of sales, and return a source that names its password without holding it."""
    statements = [
        "drop table if exists week",
        """create table week as
        select date '2023-12-31' + cast(d as int) as date, sku, d + length(sku) as qty
        from generate_series(1, 7) as days(d), (values ('a'), ('bb')) as skus(sku)""",
    ]
    if not find_program("initdb"):
        with duckdb.connect(tmp_path / "shop.duckdb") as connection:
            connection.execute(statements[1])
        return str(tmp_path / "shop.duckdb")
    url = request.getfixturevalue("postgres")
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
    Secret(value=DATABASE_PASSWORD).save("week", overwrite=True)
    return f"postgresql://shop:${{secret:week}}@{url.rpartition('@')[2]}"


def test_a_week_of_nights_on_empty_workers_equals_a_local_store(server, s3, request, tmp_path):
    root, pool = f"s3://{s3.bucket}", new_pool("process")
    config = write(
        tmp_path / "week.toml",
        f"""store = "{root}/store"
        workers = 1
        catalogue.source = "{root}/in/listing.csv"
        stock.source = "{root}/in/stock-{{date}}.csv"
        sales.source = {json.dumps(_warehouse(request, tmp_path))}
        sales.query = "select * from week where date = {{date}}"
        """,
    )
    command("deploy", config, "--pool", pool)
    local = load_settings(config).override(store=tmp_path / "local")
    config.unlink()
    s3.pipe({f"{root}/in/a.png": saved(shirt(RED)), f"{root}/in/bb.png": saved(shirt(BLUE))})
    for night in range(1, 8):
        s3.pipe(f"{root}/in/listing.csv", b"id,image\na,a.png\n" + b"bb,bb.png\n" * (night > 2))
        s3.pipe(f"{root}/in/stock-{day(night)}.csv", f"sku,stock\na,{50 - night}\n".encode())
        if night == 5:
            s3.pipe(f"{root}/in/a.png", saved(shirt(GREEN)))
        if night == 3:
            continue  # this night is missed, and the next catches up
        job_flow(settings=local, date=day(night))
        run = run_deployment("dyelot-job/week", parameters={"date": str(day(night))}, timeout=0)
        _run_worker(pool, tmp_path / f"home-{night}", server)
        with get_client(sync_client=True) as client:
            assert client.read_flow_run(run.id).state.is_completed()
    in_bucket, on_disk = dyelot.Store(f"{root}/store"), dyelot.Store(tmp_path / "local")
    for name in set(on_disk.tables) - {"runs"}:
        rows = (sorted(store[name].collect().rows(), key=repr) for store in (in_bucket, on_disk))
        assert next(rows) == next(rows), name
    assert in_bucket.sql("select sum(quantity) from sales").item() == 77
    assert in_bucket.sql("select family from items where item_id = 'a'").item() == "green"


def _run_worker(pool, home, server):
    home.mkdir()
    empty = dict.fromkeys(("HOME", "DYELOT_HOME", "PREFECT_HOME", "TMPDIR"), str(home))
    worker = [sys.executable, "-m", "prefect", "worker", "start", "--pool", pool, "--run-once"]
    subprocess.run(worker, env=os.environ | server | empty, cwd=home, check=True, timeout=300)
