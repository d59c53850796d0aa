import colour
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from dyelot import InputError, compare
from dyelot.colour.cmc import cmc_axes, lch_differences, lengths
from dyelot.spectral.lab import shade_groups
from dyelot.spectral.lab.difference_words import hue_words, in_words
from dyelot.spectral.lab.outline import outline
from dyelot.spectral.lab.tolerance import Tolerance
from tests.spectral.lab.mill import NAVY, NM, lot


def colours(rng, count):
    return rng.uniform([2, -70, -70], [98, 70, 70], (count, 3))


@pytest.mark.parametrize("ratio", [(2, 1), (1, 1), (1.4, 1.2)])
def test_cmc_is_colour_sciences(ratio):
    rng = np.random.default_rng(0)
    standards = colours(rng, 2000)
    batches = standards + rng.normal(0, 4, standards.shape)
    ours = lengths(lch_differences(standards, batches) / cmc_axes(standards, ratio))
    np.testing.assert_allclose(ours, colour.difference.delta_E_CMC(standards, batches, *ratio))


@pytest.mark.parametrize(("formula", "method"), [("cmc", "CMC"), ("ciede2000", "CIE 2000")])
def test_the_ellipse_is_where_the_limit_is_reached(formula, method):
    standards = np.vstack([colours(np.random.default_rng(1), 30), [50, 0, 0]])
    edge, lightness = outline(standards, Tolerance(formula, limit=1.3))
    steps = np.concatenate([np.zeros((*edge.shape[:2], 1)), edge], axis=2)
    for step in (*steps.transpose(1, 0, 2), np.outer(lightness, [1, 0, 0])):
        np.testing.assert_allclose(colour.delta_E(standards, standards + step, method), 1.3, 0.01)


@pytest.mark.parametrize("seed", range(5))
def test_groups_are_scipys_complete_linkage(seed):
    rng = np.random.default_rng(seed)
    standards = np.sort(rng.integers(0, 6, 400))
    points = rng.normal(0, 0.15 * (seed + 1), (400, 3))
    leaders = shade_groups.shade_groups(points, standards, 0.5)
    for standard in range(6):
        own = standards == standard
        theirs = fcluster(linkage(points[own], "complete"), 0.5, "distance")
        assert ((leaders[own][:, None] == leaders[own]) == (theirs[:, None] == theirs)).all()


def test_a_large_standard_is_grouped_in_runs(monkeypatch):
    monkeypatch.setattr(shade_groups, "MOST_AT_ONCE", 3)
    leaders = shade_groups.shade_groups(np.zeros((7, 3)), np.zeros(7, int), 0.5)
    assert leaders.tolist() == [0, 0, 0, 3, 3, 3, 6]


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
def test_words(standard, step, words):
    standard, step = np.array([standard], float), np.array([step])
    axes = cmc_axes(standard, (2, 1))
    terms = lch_differences(standard, standard + step) / axes
    assert in_words(terms, step[:, 1:] / axes[:, 1:2], hue_words(standard)).item() == words


def test_the_plain_function():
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
    ("batch", "options", "cause"),
    [
        (NAVY, {}, "Give factors"),
        (NAVY[:5], {}, "shape"),
        ("navy", {}, "numbers"),
        (NAVY / 100, {"limt": 2}, "limit"),
        (NAVY / 100, {"ratio": "2"}, "such as 2:1"),
        (NAVY / 100, {"lights": "D66"}, "unknown illuminant"),
        (NAVY / 100, {"names": []}, "0 names"),
    ],
)
def test_the_function_refuses(batch, options, cause):
    with pytest.raises(InputError, match=cause):
        compare(NAVY / 100, batch, NM, **options)
