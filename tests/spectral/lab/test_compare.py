"""Colour differences, shade groups and `dyelot.compare`, checked without a store."""

import colour
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from dyelot import InputError, compare
from dyelot.colour.cmc import cmc_axes, lch_differences, row_norms
from dyelot.spectral.lab import shade_groups
from dyelot.spectral.lab.difference_words import describe_differences, hue_shift_words
from dyelot.spectral.lab.tolerance import Tolerance
from dyelot.spectral.lab.tolerance_boundary import tolerance_boundary
from tests.spectral.lab.mill import NAVY, NM, lot


def random_lab_colours(rng, count):
    return rng.uniform([2, -70, -70], [98, 70, 70], (count, 3))


@pytest.mark.parametrize("ratio", [(2, 1), (1, 1), (1.4, 1.2)])
def test_cmc_matches_the_colour_science_library(ratio):
    rng = np.random.default_rng(0)
    standards = random_lab_colours(rng, 2000)
    batches = standards + rng.normal(0, 4, standards.shape)
    ours = row_norms(lch_differences(standards, batches) / cmc_axes(standards, ratio))
    np.testing.assert_allclose(ours, colour.difference.delta_E_CMC(standards, batches, *ratio))


@pytest.mark.parametrize(("formula", "method"), [("cmc", "CMC"), ("ciede2000", "CIE 2000")])
def test_delta_e_equals_the_limit_all_round_the_tolerance_ellipse(formula, method):
    standards = np.vstack([random_lab_colours(np.random.default_rng(1), 30), [50, 0, 0]])
    edge, lightness = tolerance_boundary(standards, Tolerance(formula, limit=1.3))
    steps = np.concatenate([np.zeros((*edge.shape[:2], 1)), edge], axis=2)
    for step in (*steps.transpose(1, 0, 2), np.outer(lightness, [1, 0, 0])):
        np.testing.assert_allclose(colour.delta_E(standards, standards + step, method), 1.3, 0.01)


@pytest.mark.parametrize("seed", range(5))
def test_shade_groups_match_scipys_complete_linkage(seed):
    rng = np.random.default_rng(seed)
    standards = np.sort(rng.integers(0, 6, 400))
    points = rng.normal(0, 0.15 * (seed + 1), (400, 3))
    labels = shade_groups.find_shade_groups(points, standards, 0.5)
    for standard in range(6):
        members = standards == standard
        expected = fcluster(linkage(points[members], "complete"), 0.5, "distance")
        assert (
            (labels[members][:, None] == labels[members]) == (expected[:, None] == expected)
        ).all()


def test_a_standard_with_many_batches_is_grouped_in_chunks(monkeypatch):
    monkeypatch.setattr(shade_groups, "MAX_BATCHES_PER_CHUNK", 3)
    labels = shade_groups.find_shade_groups(np.zeros((7, 3)), np.zeros(7, int), 0.5)
    assert labels.tolist() == [0, 0, 0, 3, 3, 3, 6]


@pytest.mark.parametrize(
    ("standard", "step", "words"),
    [
        ([45, 60, 35], [1, -0.7, 1.2], "lighter, yellower"),
        ([45, 60, 35], [0, 0.7, -1.2], "bluer"),
        ([85, 0, 80], [-1, 1, 0], "darker, redder"),
        ([85, 0, 80], [0, -1, -2], "duller, greener"),
        ([25, 2, -25], [0, 0.8, -1], "brighter, redder"),
        ([50, -40, 15], [0, -0.4, -1], "bluer"),
        ([60, 0.2, -0.1], [0, -0.5, 0.5], "greener, yellower"),
        ([60, 30, 30], [0.05, 0.05, 0], None),
    ],
)
def test_a_colour_difference_is_described_in_a_colourists_words(standard, step, words):
    standard, step = np.array([standard], float), np.array([step])
    axes = cmc_axes(standard, (2, 1))
    terms = lch_differences(standard, standard + step) / axes
    assert (
        describe_differences(terms, step[:, 1:] / axes[:, 1:2], hue_shift_words(standard)).item()
        == words
    )


def test_compare_judges_batches_without_a_store():
    lots = np.array([NAVY, lot(NAVY, 1, 0.002), 0.8 * NAVY]) / 100
    batches, differences = compare(NAVY / 100, lots, NM, names=["same", "near", "deep"])
    assert batches.select("batch", "verdict", "shade_group").rows() == [
        ("same", "pass", 1),
        ("near", "pass", 1),
        ("deep", "fail", 2),
    ]
    assert batches["off"][2].startswith("darker")
    assert batches["strength"][0] == 100 < batches["strength"][2]
    assert differences.height == 9
    loose = compare(NAVY / 100, lots[2], NM, formula="ciede2000", limit=9, lights=["A"])
    assert loose.batches.select("verdict", "worst_light").row(0) == ("pass", "A")
    assert loose.batches["delta_e"][0] == loose.differences["delta_e_2000"][0]
    coarse = compare(NAVY / 100, lots[0, ::-2], NM, batch_wavelengths=NM[::-2]).batches
    assert (coarse["verdict"][0], round(coarse["strength"][0])) == ("pass", 100)


@pytest.mark.parametrize(
    ("batch", "options", "message"),
    [
        (NAVY, {}, "row 0 of `batches`: .*factors.*not percent"),
        (NAVY[:5], {}, "shape"),
        ("navy", {}, "numbers"),
        (NAVY / 100, {"limt": 2}, "limit"),
        (NAVY / 100, {"ratio": "2"}, "such as 2:1"),
        (NAVY / 100, {"lights": "D66"}, "unknown illuminant"),
        (NAVY / 100, {"names": []}, "0 names"),
    ],
)
def test_compare_rejects_invalid_input(batch, options, message):
    with pytest.raises(InputError, match=message):
        compare(NAVY / 100, batch, NM, **options)
