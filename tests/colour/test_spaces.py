"""Conversions between sRGB, XYZ and Lab."""

import colour
import numpy as np
import pytest

from dyelot.colour.spaces import (
    hex_to_lab,
    image_to_lab,
    lab_to_hex,
    lab_to_srgb,
    srgb_to_lab,
    srgb_to_xyz,
    xyz_to_lab,
)

RGB = np.random.default_rng(0).integers(0, 256, (5000, 3))


def test_agrees_with_colour_science():
    space = colour.RGB_COLOURSPACES["sRGB"].copy()
    space.use_derived_transformation_matrices(True)
    xyz = colour.RGB_to_XYZ(RGB / 255, space, apply_cctf_decoding=True)
    np.testing.assert_allclose(srgb_to_xyz(RGB), xyz, atol=1e-12)
    np.testing.assert_allclose(srgb_to_lab(RGB), colour.XYZ_to_Lab(xyz), atol=1e-9)
    white = colour.CCS_ILLUMINANTS["CIE 1931 2 Degree Standard Observer"]["A"]
    np.testing.assert_allclose(
        xyz_to_lab(xyz, colour.xy_to_XYZ(white)), colour.XYZ_to_Lab(xyz, white), atol=1e-9
    )


def test_white_is_exactly_neutral():
    assert srgb_to_lab([255, 255, 255])[0] == pytest.approx([100, 0, 0], abs=1e-12)


def test_srgb_and_hex_survive_a_round_trip_through_lab():
    np.testing.assert_array_equal(lab_to_srgb(srgb_to_lab(RGB)), RGB)
    assert lab_to_hex(hex_to_lab(["#0a1b2c", "#ff0080"])) == ["#0a1b2c", "#ff0080"]


def test_lookup_tables_match_the_exact_formulas():
    picture = np.vstack([RGB, RGB // 8]).astype(np.uint8).reshape(100, 100, 3)
    lab = image_to_lab(picture).reshape(3, -1).T
    np.testing.assert_allclose(lab, srgb_to_lab(picture), atol=0.005)
    np.testing.assert_array_equal(lab_to_srgb(lab), picture.reshape(-1, 3))
