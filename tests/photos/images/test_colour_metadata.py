import io
import struct

import colour
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from dyelot import PhotoError
from dyelot.errors import Reason
from dyelot.photos.images.sample import sample_photo

pillow_heif.register_heif_opener()
STORED = (70, 110, 160)
ADOBE, P3 = "Adobe RGB (1998)", "Display P3"
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def photo(kind, **options):
    """Return the bytes of the test image, saved in the format `kind`."""
    file = io.BytesIO()
    options |= {} if kind == "TIFF" else {"quality": 100}
    Image.new("RGB", (64, 64), STORED).save(file, kind, **options)
    return file.getvalue()


def png(icc_profile=None, **chunks):
    """Return the test image as a PNG that has these extra chunks, given by their type."""
    info = PngImagePlugin.PngInfo()
    for name, content in chunks.items():
        info.add(name.encode(), content)
    return photo("PNG", pnginfo=info, icc_profile=icc_profile)


def png_fixed_point(*numbers):
    """Encode numbers in PNG's fixed-point format."""
    return struct.pack(f">{len(numbers)}I", *(round(1e5 * number) for number in numbers))


def chrm(name):
    """Return the content of a PNG `cHRM` chunk for the colour space `name`."""
    space = colour.RGB_COLOURSPACES[name]
    return png_fixed_point(*space.whitepoint, *space.primaries.ravel())


def with_exif(space, index=None, primaries=None, kind="JPEG", **options):
    """Return the test image with EXIF tags that declare its colour space."""
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: space}
    if index:
        exif[ExifTags.IFD.Exif][ExifTags.IFD.Interop] = {1: index}
    if primaries:
        exif[ExifTags.Base.WhitePoint] = (0.313, 0.329)
        exif[ExifTags.Base.PrimaryChromaticities] = primaries
    return photo(kind, exif=exif.tobytes(), **options)


def with_nclx(kind, primaries, transfer):
    """Return the test image with these colour codes in its `nclx` box."""
    if kind == "HEIF":
        codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
        return photo(kind, save_nclx_profile=True, matrix_coefficients=6, **codes)
    data = photo(kind)
    at = data.index(b"nclx") + 4
    return data[:at] + struct.pack(">HH", primaries, transfer) + data[at + 4 :]


def expected_srgb(name, gamma=None):
    """Return the sRGB that a viewer shows for `STORED` in the colour space `name`."""
    space, stored = colour.RGB_COLOURSPACES[name], np.array(STORED) / 255
    linear = stored**gamma if gamma else space.cctf_decoding(stored)
    srgb = colour.RGB_to_RGB(linear, space, "sRGB", "Bradford").clip(0, 1)
    return 255 * colour.cctf_encoding(srgb, "sRGB")


ADOBE_PRIMARIES = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
PHOTOS = {
    "R03": (with_exif(0xFFFF, "R03"), expected_srgb(ADOBE)),
    "R03 in WebP": (with_exif(0xFFFF, "R03", kind="WEBP"), expected_srgb(ADOBE)),
    "ColorSpace 2": (with_exif(2), expected_srgb(ADOBE)),
    "ColorSpace 2 in TIFF": (with_exif(2, kind="TIFF"), expected_srgb(ADOBE)),
    "primaries": (with_exif(0xFFFF, primaries=ADOBE_PRIMARIES), expected_srgb(ADOBE)),
    "uncalibrated": (with_exif(0xFFFF), STORED),
    "converted since": (with_exif(1, "R03"), STORED),
    "profile over EXIF": (with_exif(2, icc_profile=PROFILE), STORED),
    "cICP": (png(cICP=bytes([12, 13, 0, 1])), expected_srgb(P3)),
    "cICP over profile": (png(PROFILE, cICP=bytes([12, 13, 0, 1])), expected_srgb(P3)),
    "BT.2020": (png(cICP=bytes([9, 4, 0, 1])), expected_srgb("ITU-R BT.2020", 2.2)),
    "another white": (png(cICP=bytes([11, 4, 0, 1])), expected_srgb("DCI-P3", 2.2)),
    "narrow": (png(cICP=bytes([1, 13, 0, 0])), (np.array(STORED) - 16) * 255 / 219),
    "linear": (png(gAMA=png_fixed_point(1)), expected_srgb("sRGB", 1)),
    "cHRM": (png(gAMA=png_fixed_point(1 / 2.2), cHRM=chrm(ADOBE)), expected_srgb(ADOBE)),
    "sRGB in numbers": (png(gAMA=png_fixed_point(1 / 2.2), cHRM=chrm("sRGB")), STORED),
    "sRGB over gAMA": (png(sRGB=b"\0", gAMA=png_fixed_point(1)), STORED),
    "profile over gAMA": (png(PROFILE, gAMA=png_fixed_point(1)), STORED),
    "impossible numbers": (png(gAMA=png_fixed_point(0), cHRM=png_fixed_point(*[0.3] * 8)), STORED),
    "AVIF": (with_nclx("AVIF", 12, 13), expected_srgb(P3)),
    "HEIC": (with_nclx("HEIF", 12, 13), expected_srgb(P3)),
    "unspecified": (with_nclx("AVIF", 2, 2), STORED),
}


@pytest.mark.parametrize("name", PHOTOS)
def test_a_space_without_a_profile(name):
    data, expected = PHOTOS[name]
    rounding = 0.6 if data.startswith(b"\x89PNG") else 2.5
    assert sample_photo(data).sharp[8, 8].tolist() == pytest.approx(list(expected), abs=rounding)


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_is_never_misread(transfer):
    for data in (
        png(PROFILE, cICP=bytes([9, transfer, 0, 1])),
        with_nclx("AVIF", 9, transfer),
        with_nclx("HEIF", 9, transfer),
    ):
        with pytest.raises(PhotoError, match="HDR") as raised:
            sample_photo(data)
        assert raised.value.reason == Reason.UNSUPPORTED


def test_a_complete_bmp_of_an_unknown_kind_is_not_truncated():
    data = photo("BMP")
    with pytest.raises(PhotoError) as raised:
        sample_photo(data[:28] + b"\x07" + data[29:])  # seven bits a pixel
    assert raised.value.reason != Reason.TRUNCATED
