"""The fast path for JPEGs gives exactly the pixels and the metadata that Pillow does."""

import io

import numpy as np
import pytest
from PIL import Image, ImageCms

from dyelot import PhotoError, extract_palette
from dyelot.photos.images.jpeg import try_fast_jpeg_decode
from dyelot.photos.images.jpeg_segments import header_segments, without_luma_detail


def jpeg(size, **options):
    noise = np.random.default_rng(0).integers(0, 256, (size[1] // 5, size[0] // 5, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(noise).resize(size).save(file, "JPEG", **options)
    return file.getvalue()


@pytest.mark.parametrize("size", [(2051, 300), (1031, 2100)])
@pytest.mark.parametrize(
    "options", [{}, {"subsampling": 0, "quality": 95}, {"subsampling": 1, "restart_marker_rows": 2}]
)
def test_a_progressive_jpeg_needs_no_luma_detail_at_an_eighth(size, options):
    data = jpeg(size, progressive=True, **options)
    assert len(without_luma_detail(data, header_segments(data))) < 0.7 * len(data)
    whole = Image.open(io.BytesIO(data))
    whole.draft(None, (size[0] // 8, size[1] // 8))
    assert np.array_equal(try_fast_jpeg_decode(data, 256).pixels, np.asarray(whole))


@pytest.mark.parametrize("share", [0.05, 0.3, 0.6, 0.99])
def test_a_progressive_jpeg_that_is_cut_off_is_refused(share):
    data = jpeg((2051, 300), progressive=True)
    with pytest.raises(PhotoError) as refusal:
        extract_palette(data[: int(share * len(data))])
    assert refusal.value.reason == "truncated"


def test_the_metadata_is_what_pillow_reads():
    exif = Image.Exif()
    exif[0x0112] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(150_000)
    data = jpeg((60, 40), exif=exif, icc_profile=profile, xmp=b"<x/>")
    info = Image.open(io.BytesIO(data)).info
    expected = {name: info[name] for name in ("exif", "xmp", "icc_profile")}
    assert try_fast_jpeg_decode(data, 256).info == expected
