"""The guarantees in `extract_palette`'s docstring, and the garment paper's steps."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.distance import cdist

from dyelot import extract_palette
from dyelot.colour.naming.vocabulary import FAMILIES_WITHOUT_PHOTO_SHADES, SHADES
from dyelot.colour.naming.words import family_of_label, find_shade
from dyelot.photos.palettes.mahalanobis import grey_histogram, histogram_peaks, whiten
from tests.pictures import BLUE, RED, write_shirts
from tests.running import command


@given(
    seed=st.integers(0, 2**32),
    size=st.tuples(st.integers(1, 200), st.integers(1, 200)),
    cells=st.integers(1, 12),
    channels=st.sampled_from([3, 4]),
    margin=st.sampled_from([0, 1, 20]),
    method=st.sampled_from(["dyes", "wsm", "mahalanobis"]),
    colours=st.sampled_from(["auto", 1, 2, 9, 40]),
)
def test_guarantees(seed, size, cells, channels, margin, method, colours):
    coarse = np.random.default_rng(seed).integers(1, 256, (cells, cells, channels), np.uint8)
    pixels = np.pad(
        Image.fromarray(coarse).resize(size), [(margin,), (margin,), (0,)], constant_values=255
    )
    palette = extract_palette(pixels, method=method, colours=colours)
    shares = [colour.share for colour in palette.colours]
    assert palette == extract_palette(pixels.copy(), method=method, colours=colours)
    assert 1 <= len(shares) <= (255 if colours == "auto" else colours)
    assert shares == sorted(shares, reverse=True)
    assert min(shares) > 0
    assert sum(shares) == pytest.approx(1)
    assert (palette.family, palette.shade, palette.hex) in [
        (c.family, c.shade, c.hex) for c in palette.colours
    ]
    for colour in palette.colours:
        assert colour.family == family_of_label(colour.name)
        shade = next((shade for shade in SHADES if shade.name == colour.shade), None)
        if colour.family in FAMILIES_WITHOUT_PHOTO_SHADES:
            assert colour.shade == colour.family
        else:
            assert shade.family == colour.family
        assert find_shade(colour.name) in (None, shade)


def test_a_backdrops_spike_hides_no_peak():
    levels = np.repeat([30, 70, 110, 150, 255], [60, 60, 60, 60, 10_000]).astype(np.uint8)
    peaks = histogram_peaks(grey_histogram(np.tile(levels[:, None], 3)))
    assert peaks.tolist() == [30, 70, 110, 150, 255]


def test_the_nearer_of_two_close_peaks_gives_way_to_the_taller():
    levels = np.repeat([40, 120, 132, 220], [500, 300, 400, 200]).astype(np.uint8)
    assert histogram_peaks(grey_histogram(np.tile(levels[:, None], 3))).tolist() == [40, 132, 220]


def test_whitening_gives_the_mahalanobis_distance():
    rng = np.random.default_rng(0)
    lab, counts = rng.normal(size=(40, 3)) @ rng.normal(0, 9, (3, 3)), rng.integers(1, 9, 40)
    inverse = np.linalg.inv(np.cov(lab.T, fweights=counts, bias=True) + np.eye(3))
    white = whiten(lab, counts)
    np.testing.assert_allclose(
        cdist(white, white), cdist(lab, lab, "mahalanobis", VI=inverse), atol=1e-9
    )


@pytest.mark.parametrize("method", ["dyes", "mahalanobis"])
def test_a_contact_sheet_shows_each_photo(tmp_path, method):
    photos = sorted(write_shirts(tmp_path / "photos", a=RED, b=BLUE).iterdir())
    command(
        "palette",
        *photos,
        tmp_path / "none.jpg",
        "--method",
        method,
        "--preview",
        tmp_path / "sheet.png",
    )
    assert {RED, BLUE} <= {
        colour for _, colour in Image.open(tmp_path / "sheet.png").getcolors(1 << 20)
    }
    assert (
        "would replace a photo"
        in command("palette", photos[0], "--preview", photos[0], status=2)[1]
    )


@pytest.mark.parametrize(("shop", "floor"), [("hm", 0.83), ("myntra", 0.72)])
def test_the_shipped_model_fits_the_pipeline(data, shop, floor):
    """The model was trained on these photos, so this only detects drift, not accuracy.

    Accuracy is measured in benchmarks/.
    """
    with (data / "photos" / shop / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["family"]][::3]
    right = [
        extract_palette(data / "photos" / shop / row["image"]).family == row["family"]
        for row in rows
    ]
    assert np.mean(right) > floor
