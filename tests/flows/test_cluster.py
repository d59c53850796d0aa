import psutil

from dyelot import Settings
from dyelot.flows import spectra_flow
from tests.cluster import dask_cluster
from tests.curves import dyed, wide
from tests.pictures import write_many
from tests.running import alive, load, start, tables, wait_until, write


def test_rows_equal_a_local_runs_though_a_worker_is_killed(server, tmp_path, store):
    photos, lab = (
        write_many(tmp_path / "photos", 600),
        write(tmp_path / "lab.csv", wide(dyed(100))),
    )
    with dask_cluster(tmp_path, 2) as (address, workers):
        config = write(tmp_path / "job.toml", f'cluster = "{address}"')
        with start(
            "catalogue",
            photos,
            "--store",
            store,
            "--config",
            config,
            "--date",
            "2024-01-01",
            env=server,
        ) as run:
            wait_until(
                lambda: psutil.Process(workers[0].pid).children() or run.poll()
            )  # it has a batch
            helpers = psutil.Process(workers[0].pid).children()
            workers[0].kill()
            _, said = run.communicate(timeout=200)
        assert (run.returncode, "600 computed" in said) == (0, True), said
        wait_until(lambda: not any(map(alive, helpers)), seconds=20)
        spectra_flow(lab, store, dataset="lab", settings=Settings(cluster=address))
    load(photos, tmp_path / "local")
    spectra_flow(lab, tmp_path / "local", dataset="lab")
    names = ("items", "palettes", "images", "spectra")
    assert tables(store, names) == tables(tmp_path / "local", names)
