"""Run the spectra flow from files to tables, and reconstruct the spectra that it stored."""

import numpy as np
import polars as pl
import pytest
from PIL import Image

from dyelot import InputError, Settings
from dyelot.flows import spectra_flow
from dyelot.pipeline.jobs.undo import undo
from tests.curves import NM, dyed, wide
from tests.pictures import RED, write_shirts
from tests.running import CATALOGUE_TABLES, command, day, families, load, table, tables, write

pytestmark = pytest.mark.usefixtures("server")
ALL_TABLES = (*CATALOGUE_TABLES, "spectra", "spectral_models")


def load_spectra(source, store, dataset="lab", **options):
    """Run the spectra flow on `source`, with `options` as its `[spectra]` settings."""
    return spectra_flow(
        source, store, dataset=dataset, settings=Settings().override(spectra=options)
    )


@pytest.mark.parametrize("options", [[], ["--method", "sc-pca", "--variance", "0.98"]])
def test_each_rows_rmse_matches_its_reconstructed_spectrum(server, tmp_path, store, options):
    spectra, ids = dyed(300), [f"{n:04}" for n in range(299)] + ["=1+1"]
    source = write(tmp_path / "lab.csv", wide(100 * spectra, ids))
    _, output = command(
        "spectra", source, "--dataset", "2024", "--store", store, *options, env=server
    )
    assert all(word in output for word in ("Held-out", "Worst", "Size"))
    for name in ("back.parquet", "back.csv"):
        command("reconstruct", "2024", "--out", tmp_path / name, "--store", store)
    reconstructed, rows = pl.read_parquet(tmp_path / "back.parquet"), table(store, "spectra")
    assert reconstructed.columns == ["sample_id", *map(str, NM)]
    assert reconstructed["sample_id"].to_list() == rows["sample_id"].to_list() == ids
    np.testing.assert_allclose(
        np.sqrt(((reconstructed[:, 1:].to_numpy() - spectra) ** 2).mean(axis=1)),
        rows["rmse"],
        atol=1e-6,
    )
    assert (tmp_path / "back.csv").read_text().splitlines()[-1].startswith("'=1+1,")


def test_spectra_on_mixed_grids_are_reconstructed_in_input_order(tmp_path, store):
    wider_grid = np.arange(360, 701, 10)
    for n, grid in enumerate([NM, wider_grid, NM]):
        write(
            tmp_path / f"lab/{n}.csv",
            wide(dyed(3, grid, n), [f"{n}{letter}" for letter in "cba"], grid),
        )
    load_spectra(tmp_path / "lab", store)
    command("reconstruct", "lab", "--out", tmp_path / "back.csv", "--store", store)
    reconstructed = pl.read_csv(tmp_path / "back.csv")
    assert reconstructed["sample_id"].to_list() == [
        f"{n}{letter}" for n in range(3) for letter in "cba"
    ]
    assert reconstructed["360"].is_null().to_list() == [True] * 3 + [False] * 3 + [True] * 3


def test_models_are_reused_and_never_refitted(tmp_path, store):
    source = write(tmp_path / "lab.csv", wide(dyed(300)))
    first = load_spectra(source, store)
    before = tables(store, ALL_TABLES)
    assert (first.computed, load_spectra(source, store).reused) == (300, 300)
    with pytest.raises(InputError, match="not a number"):
        load_spectra([source, write(tmp_path / "bad.csv", wide([["x"] * 31]))], store)
    assert tables(store, ALL_TABLES) == before
    similar_load = load_spectra(
        write(tmp_path / "b.csv", wide(dyed(50, seed=1))), store, "alike", model="lab"
    )
    rippled = 0.5 + 0.3 * np.sin(NM / 9 + np.arange(20)[:, None])
    dissimilar_load = load_spectra(
        write(tmp_path / "c.csv", wide(rippled)), store, "other", model="lab"
    )
    assert (similar_load.notes, "badly" in dissimilar_load.notes[0]) == ([], True)
    assert tables(store, ["spectral_models"])["spectral_models"] == before["spectral_models"]
    with pytest.raises(InputError, match="would be lost"):
        load_spectra(
            write(tmp_path / "d.csv", wide(rippled, wavelengths=NM + 50)), store, "far", model="lab"
        )
    undo(dissimilar_load.run_id, Settings(store=store))
    assert set(table(store, "spectra")["dataset"]) == {"lab", "alike"}


def test_a_spectrum_sets_its_items_colour_whichever_is_loaded_first(tmp_path):
    write_shirts(tmp_path, a=RED)
    listing = write(tmp_path / "listing.csv", "id,sku,image\nA,A-1,a.png\nB,B-1,a.png\n")
    blue = np.where(NM < 490, 0.5, 0.04)
    lab = write(tmp_path / "lab.csv", wide([blue, blue[::-1], blue], ["A-1", "A-1", "chip"]))
    load_spectra(lab, tmp_path / "one")
    assert families(tmp_path / "one") == {"A-1": "blue", "chip": "blue"}
    for store in (tmp_path / "one", tmp_path / "two"):
        load(listing, store)
    load_spectra(lab, tmp_path / "two")
    assert tables(tmp_path / "one", ALL_TABLES) == tables(tmp_path / "two", ALL_TABLES)
    assert table(tmp_path / "one", "items").select("family", "colour_source").rows() == [
        ("blue", "spectrum"),
        ("red", "photo"),
    ]
    assert table(tmp_path / "one", "spectra")["item_id"].to_list() == ["A", "A", None]


def test_many_batches_give_the_same_table_on_any_number_of_workers(tmp_path):
    np.savez(tmp_path / "many.npz", spectra=dyed(150_000), wavelengths=NM)
    for workers in (1, 3):
        settings = Settings(workers=workers).override(spectra={"clusters": 8})
        spectra_flow(
            tmp_path / "many.npz", tmp_path / str(workers), dataset="many", settings=settings
        )
    assert table(tmp_path / "1", "spectra").equals(table(tmp_path / "3", "spectra"))
    assert table(tmp_path / "1", "spectra")["position"].to_list() == list(range(150_000))


def test_the_error_plot_is_drawn(tmp_path, store):
    spectra_flow(
        write(tmp_path / "lab.csv", wide(dyed(40))),
        store,
        dataset="$lab",
        plot=tmp_path / "errors.png",
    )
    assert len(Image.open(tmp_path / "errors.png").getcolors(1 << 20)) > 100


def test_a_jobs_dated_files_accumulate_and_the_newest_measurement_is_used(server, tmp_path, store):
    blue = np.where(NM < 490, 0.5, 0.04)
    red = blue[::-1]
    files = {1: {"a": red, "b": red}, 2: {"c": blue, "b": red}, 3: {"a": blue}}
    for number, samples in files.items():
        write(tmp_path / f"{day(number)}.csv", wide([*samples.values()], [*samples]))
    job = write(tmp_path / "job.toml", '[spectra]\nsource = "{date}.csv"')
    for _ in range(2):
        command("run", job, "--date", day(3), "--store", store, env=server)
    command("backfill", job, "--from", day(1), "--to", day(2), "--store", store, env=server)
    expected = [("a", "blue", day(3)), ("b", "red", day(2)), ("c", "blue", day(2))]
    assert sorted(table(store, "spectra").select("sample_id", "family", "date").rows()) == expected
    assert families(store) == {"a": "blue", "b": "red", "c": "blue"}
    command("reconstruct", "main", "--out", tmp_path / "back.csv", "--store", store)
    assert pl.read_csv(tmp_path / "back.csv")["sample_id"].to_list() == ["c", "b", "a"]
    replacing_load = load_spectra(tmp_path / f"{day(1)}.csv", store, "main")
    assert replacing_load.facts["Replaced"].startswith(
        "3 spectra from 3 earlier loads, the last on 2024-01-03"
    )
    assert families(store) == {"a": "red", "b": "red"}
    _, output = command("run", job, "--date", day(1), "--store", store, env=server)
    assert "These spectra are not used" in output
    undo(replacing_load.run_id, Settings(store=store))
    assert families(store) == {"a": "blue", "b": "red", "c": "blue"}


def test_mapping_sample_id_to_no_column_numbers_the_rows(tmp_path, store):
    load_spectra(write(tmp_path / "lab.csv", wide(dyed(2), "ab")), store, map={"sample_id": ""})
    assert table(store, "spectra").select("sample_id", "named").rows() == [
        ("1", False),
        ("2", False),
    ]
