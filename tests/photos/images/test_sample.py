import struct
import zlib

import colour
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageOps

from dyelot import InputError, PhotoError, extract_palette
from dyelot.colour.difference import ciede2000
from dyelot.colour.spaces import srgb_to_lab
from dyelot.photos.images.downsample import downsample_by_averaging, downsample_by_picking
from dyelot.photos.images.sample import sample_photo
from tests.pictures import BLUE, RED, matrix_profile, saved, shirt

pillow_heif.register_heif_opener()
FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "GIF", "TIFF", "BMP", "HEIF"]


def colour_error(photo, rgb):
    """Return the CIEDE2000 difference between a photo's main colour and `rgb`."""
    return ciede2000(extract_palette(photo).colours[0].lab, srgb_to_lab(rgb))[0]


def reason(photo):
    """Return the reason of the `PhotoError` that a photo must raise."""
    with pytest.raises(PhotoError) as raised:
        extract_palette(photo)
    return raised.value.reason


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_colour(kind):
    assert colour_error(saved(shirt(BLUE), kind), BLUE) < 1


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0.1, 0.6])
def test_a_truncated_file_is_reported_as_truncated(kind, share):
    noise = np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8)
    whole = saved(Image.fromarray(noise), kind)
    assert reason(whole[: int(len(whole) * share)]) == "truncated"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", [2, 3, 6, 7])
def test_photos_are_turned_upright(kind, orientation):
    picture = Image.new("RGB", (60, 40), BLUE)
    picture.paste(RED, (0, 0, 30, 20))
    picture.getexif()[0x0112] = orientation
    upright = np.asarray(ImageOps.exif_transpose(picture), int)
    sample = sample_photo(saved(picture, kind, exif=picture.getexif().tobytes()))
    assert np.abs(sample.smooth - upright).mean() < 8


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("name", ["Adobe RGB (1998)", "Display P3"])
def test_one_colour_in_any_space_has_one_lab(name, kind):
    space, xyz = colour.RGB_COLOURSPACES[name], colour.sRGB_to_XYZ(np.array([40, 160, 90]) / 255)
    d50 = np.array([0.9642, 1, 0.8249])
    adapt = colour.adaptation.matrix_chromatic_adaptation_VonKries(
        colour.xy_to_XYZ(space.whitepoint), d50, "Bradford"
    )
    own = tuple(np.rint(255 * (space.matrix_XYZ_to_RGB @ xyz) ** (1 / 2.2)).astype(int).tolist())
    profile = matrix_profile(adapt @ space.matrix_RGB_to_XYZ, 2.2)
    assert colour_error(saved(shirt(own), kind, icc_profile=profile), (40, 160, 90)) < 0.7
    assert colour_error(saved(shirt(own), kind), (40, 160, 90)) > 2


@pytest.mark.parametrize(
    "profile", [b"junk" * 50, ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()]
)
def test_an_unusable_profile_is_ignored_and_flagged(profile):
    palette = extract_palette(saved(shirt(RED), icc_profile=profile))
    assert (palette.hex, palette.flags) == ("#c81e28", ("bad_profile",))


def test_cmyk_without_a_profile():
    assert colour_error(saved(shirt(RED).convert("CMYK"), "JPEG", quality=95), RED) < 1


def test_cmyk_goes_through_its_profile(data):
    path = data / "image-formats/sharp/fogra-0-100-100-0.tif"
    assert colour_error(path, (227, 6, 19)) < 1.5  # FOGRA39's solid red, as design tools show it
    in_rgb = saved(shirt(RED), "JPEG", icc_profile=Image.open(path).info["icc_profile"])
    assert extract_palette(in_rgb).flags == ("bad_profile",)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bit_grey(kind):
    grey = Image.fromarray(np.full((20, 20), 32768, np.uint16))
    assert extract_palette(saved(grey, kind)).hex == "#808080"


@pytest.mark.parametrize("size", [(40, 40), (900, 700)])
def test_alpha(size):
    picture = Image.new("RGBA", size, (0, 255, 0, 0))
    assert reason(saved(picture)) == "transparent"
    picture.paste((*RED, 255), (0, 0, size[0] // 2 + 1, size[1]))
    assert [c.hex for c in extract_palette(saved(picture)).colours] == ["#c81e28"]
    half = Image.new("RGBA", size, (*BLUE, 128))
    (colour,) = extract_palette(saved(half)).colours
    rounding = 0 if size == (40, 40) else 1  # a large one is shrunk with its alpha multiplied in
    assert tuple(bytes.fromhex(colour.hex[1:])) == pytest.approx(BLUE, abs=rounding)


def test_non_photos_fail_with_the_right_reason(tmp_path):
    assert reason(b"") == "empty"
    assert reason(b"\n<!DOCTYPE html><html></html>") == "not_an_image"
    assert reason(tmp_path / "none.jpg") == "missing"
    assert reason(tmp_path) == "unreadable"


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [14_200, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    small = saved(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    assert (
        reason(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])
        == "too_large"
    )


def test_too_many_bytes_are_refused_from_the_size(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(500_000_001)
    assert reason(tmp_path / "huge.jpg") == "too_large"


def test_arrays():
    pixels = np.asarray(shirt(RED))
    for array in (
        pixels,
        pixels / 255,
        pixels.astype(np.uint16) * 257,
        pixels.astype(int),
        pixels[:, ::-1],
    ):
        assert extract_palette(array).hex == "#c81e28"
    for wrong in (
        pixels * 1.0,
        np.zeros((3, 9, 9)),
        np.zeros((0, 4, 3)),
        np.full((4, 4), np.nan),
        7,
    ):
        with pytest.raises(InputError):
            extract_palette(wrong)


def test_every_public_test_image(data):
    failed = {}
    for line in (data / "image-formats/index.csv").read_text().splitlines()[1:]:
        name = line.split(",")[0]
        try:
            extract_palette(data / "image-formats" / name)
        except PhotoError as problem:
            failed[name.split("/")[1]] = problem.reason
    odd = ("hpredict_cmyk.tiff", "rgb32f_color.tiff", "testorig12.jpg", "cielab-dagams.tiff")
    assert failed == {"full-transparent.png": "transparent", **dict.fromkeys(odd, "unsupported")}


@pytest.mark.parametrize("size", [(233, 350), (1801, 1203), (90, 60), (700, 9), (2600, 3000)])
def test_the_fast_jpeg_path_agrees_with_pillow(size):
    coarse = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)
    picture = Image.fromarray(coarse).resize(size)
    plain, tagged = (
        sample_photo(saved(picture, "JPEG", **more)) for more in ({}, {"xmp": b"<x/>"})
    )
    np.testing.assert_allclose(plain.smooth, tagged.smooth, atol=1)
    assert np.mean(plain.sharp != tagged.sharp) < 0.03  # a tie between two pixels may go either way


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_an_animation_is_read_at_its_first_frame_that_shows_something(kind):
    blank = Image.new("RGB", (200, 240), "white")
    frames = {"save_all": True, "append_images": [shirt(RED), shirt(BLUE)], "lossless": True}
    assert extract_palette(saved(blank, kind, **frames)).hex == "#c81e28"
    frames["append_images"] = [Image.new("RGB", blank.size, RED)]
    assert extract_palette(saved(blank, kind, **frames)).hex == "#ffffff"


@pytest.mark.parametrize("size", [(7, 5), (48, 112), (1, 1)])
def test_averaging_weighs_parts_of_pixels(size):
    height, width = size
    pixels = np.random.default_rng(0).integers(0, 256, (60, 150, 3), np.uint8)
    finer = pixels.repeat(height, axis=0).repeat(width, axis=1)
    expected = finer.reshape(height, 60, width, 150, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(downsample_by_averaging(pixels, height, width), expected, atol=0.51)


@pytest.mark.parametrize("pitch", [2, 3, 4, 6, 8])
def test_picks_fall_on_each_stripe_as_often_as_it_is_wide(pitch):
    pixels = np.zeros((448, 448, 3), np.uint8)
    pixels[::pitch] = 255
    for turned in (pixels, pixels.transpose(1, 0, 2).copy()):
        picked, _ = downsample_by_picking(turned, 112, 112)
        assert np.mean(picked == 255) == pytest.approx(1 / pitch, abs=0.01)
