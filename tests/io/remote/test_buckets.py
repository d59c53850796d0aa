"""A real S3 server on loopback."""

import io

import polars as pl
import pytest

from dyelot import InputError, Settings
from dyelot.flows import job_flow
from dyelot.pipeline.jobs.undo import undo
from tests.curves import dyed, wide
from tests.pictures import BLUE, RED, saved, shirt
from tests.running import families, load, table


def test_a_prefix_of_photos_is_revalidated(s3, store):
    s3.pipe(
        {
            f"{s3.bucket}/photos/{name}": saved(shirt(RED))
            for name in ("tops/a [1].png", "._b.png", "notes.txt")
        }
    )
    source = f"s3://{s3.bucket}/photos/"
    assert [load(source, store).computed for _ in range(2)] == [1, 0]
    s3.pipe(f"{s3.bucket}/photos/tops/a [1].png", saved(shirt(BLUE)))
    load(source, store)
    assert families(store) == {"tops/a [1]": "blue"}
    with pytest.raises(InputError, match="no such file"):
        load(f"s3://{s3.bucket}/nothing.csv", store)


def test_a_job_reads_from_a_bucket_and_mirrors_its_tables_to_one(server, s3, store):
    root = f"s3://{s3.bucket}"
    objects = {
        "in/listing.csv": f"id,image\nA,a.png\nB,{root}/in/a.png\nC,/etc/c.png\n".encode(),
        "in/a.png": saved(shirt(RED)),
        "in/lab/a.csv": wide(dyed(3)).encode(),
        **{f"in/sales-{n}.csv": f"date,sku\n2024-01-0{n},A\n".encode() for n in (1, 2)},
        "out/mine.txt": b"kept",
    }
    s3.pipe({f"{s3.bucket}/{key}": content for key, content in objects.items()})
    sources = {"catalogue": "listing.csv", "spectra": "lab", "sales": "sales-*.csv"}
    settings = Settings(store=store, mirror=f"{root}/out").override(
        **{step: {"source": f"{root}/in/{name}"} for step, name in sources.items()}
    )

    def mirrored(name):
        """Return a table as the mirror in the bucket has it."""
        return pl.concat(
            pl.read_parquet(io.BytesIO(s3.cat(key))) for key in s3.find(f"{root}/out/{name}")
        )

    summary = job_flow(settings=settings)
    assert table(store, "images")["reason"].to_list() == [None, None, "refused"]
    assert all(
        mirrored(name).equals(table(store, name))
        for name in ("items", "spectra", "sales", "trends", "runs")
    )
    assert b"data:image/jpeg;base64,/9j/" in s3.cat(f"{root}/out/report.html")
    undo(summary.parts[2].run_id, settings)
    assert mirrored("sales").is_empty()
    assert {key.split("/")[2] for key in s3.find(f"{root}/out")} & {
        "mine.txt",
        "_private",
        "report.html",
    } == {"mine.txt"}
    s3.pipe(f"{s3.bucket}/theirs/items/own.parquet", b"x")
    with pytest.raises(InputError, match="did not put there"):
        undo(summary.parts[1].run_id, settings.override(mirror=f"{root}/theirs"))
