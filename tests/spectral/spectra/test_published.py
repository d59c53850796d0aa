"""The table and the plot that a spectra load produces."""

import numpy as np
from PIL import Image

from tests.running import reduce, table, write
from tests.spectral.lab.mill import NAVY, NM, ROSE, wide


def test_the_table_records_the_illuminant_and_observer(tmp_path, store):
    path = write(tmp_path / "a.csv", wide([("a", NAVY), ("b", ROSE)], "id"))
    reduce(path, store, dataset="day")
    reduce(path, store, dataset="shop", model="day", illuminant="TL84", observer=10)
    viewing_conditions = (
        table(store, "spectra").select("dataset", "illuminant", "observer").unique()
    )
    assert sorted(viewing_conditions.rows()) == [("day", "D65", 2), ("shop", "FL11", 10)]


def test_the_plot_shows_a_cube_the_right_way_up(tmp_path, store):
    cube = np.random.default_rng(0).normal(0.05, 0.002, (20, 30, len(NM)))
    cube[:10, :, NM > 595] += 0.6  # red above, and black below
    np.savez(tmp_path / "cube.npz", spectra=cube, wavelength=NM)
    reduce(tmp_path / "cube.npz", store, plot=tmp_path / "cube.png")
    picture = np.asarray(Image.open(tmp_path / "cube.png").convert("RGB")).astype(int)
    red, green, _ = picture[: len(picture) // 3, : picture.shape[1] // 3].transpose(2, 0, 1)
    (red_rows, _), (dark_rows, _) = np.nonzero(red > green + 80), np.nonzero(abs(red - 63) < 4)
    assert min(len(red_rows), len(dark_rows)) > 10_000
    assert red_rows.mean() < dark_rows.mean()
