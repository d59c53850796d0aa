"""The ways in which a photo names its colour space other than by an ICC profile."""

from PIL import ExifTags, Image

from dyelot.errors import PhotoError, Reason
from dyelot.photos.images.cicp import Codes, avif_codes, png_codes
from dyelot.photos.images.rgb_spaces import ADOBE_RGB, D65, SRGB, Space

_ILLUMINANT_C = (0.310, 0.316)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
_PRIMARIES = {  # by their codes in ITU-T H.273, where 0 is reserved and 2 is unspecified
    **dict.fromkeys((0, 1, 2), SRGB),
    4: (*_ILLUMINANT_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)),
    8: (*_ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*D65, *_P3),
    22: (*D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
# Video's codes give the camera's curve and leave the display's open, so sRGB's (13) is taken.
_GAMMAS: dict[int, float | None] = {
    **dict.fromkeys((0, 1, 2, 6, 7, 11, 12, 13, 14, 15)),
    4: 2.2,
    5: 2.8,
    8: 1.0,
}
_HDR = {16: "PQ", 18: "HLG"}
_EXIF_SRGB, _EXIF_ADOBE = 1, 2  # values of ColorSpace
_USUAL_GAMMA = 2.2
_SAME_GAMMA = 0.03
_LEAST_GAMMA, _MOST_GAMMA = 0.1, 10


def signalled_space(image: Image.Image, data: bytes) -> Space | None:
    """Return the space to read a photo in, or None to go by its profile, if it has one.

    PNG's cICP comes first, then a profile, then `nclx` or PNG's older chunks, and last EXIF.
    """
    codes = _codes(image, data)
    if codes and codes.transfer in _HDR:
        raise PhotoError(
            Reason.UNSUPPORTED, f"it is HDR ({_HDR[codes.transfer]}): export it as sRGB"
        )
    if codes and image.format == "PNG":
        return _by_codes(codes)
    if image.info.get("icc_profile") or image.mode == "CMYK" or "srgb" in image.info:
        return None
    if codes:
        return _by_codes(codes)
    if "gamma" in image.info or "chromaticity" in image.info:
        gamma = image.info.get("gamma")
        return _by_numbers(image.info.get("chromaticity", SRGB), 1 / gamma if gamma else None)
    return _by_exif(image)


def _codes(image: Image.Image, data: bytes) -> Codes | None:
    if image.format == "PNG":
        return png_codes(data)
    if image.format == "AVIF":
        return avif_codes(data)
    if nclx := image.info.get("nclx_profile"):
        return Codes(nclx["color_primaries"], nclx["transfer_characteristics"])
    return None


def _by_codes(codes: Codes) -> Space:
    if codes.primaries not in _PRIMARIES or codes.transfer not in _GAMMAS:
        raise PhotoError(
            Reason.UNSUPPORTED,
            f"its colour space (primaries {codes.primaries}, curve {codes.transfer}) is not read",
        )
    return Space(_PRIMARIES[codes.primaries], _GAMMAS[codes.transfer], codes.narrow)


def _by_numbers(chromaticities: tuple[float, ...], gamma: float | None) -> Space | None:
    """Impossible numbers are passed over. Programs write sRGB as its primaries and gamma 2.2."""
    if gamma is not None and not _LEAST_GAMMA <= gamma <= _MOST_GAMMA:
        gamma = None
    space = Space(tuple(chromaticities), gamma)
    if not space.is_possible:
        space = Space(SRGB, gamma)
    if space.has_srgb_primaries and abs((gamma or _USUAL_GAMMA) - _USUAL_GAMMA) < _SAME_GAMMA:
        return None
    return space


def _by_exif(image: Image.Image) -> Space | None:
    """Cameras mark Adobe RGB as uncalibrated with DCF's index R03, or by its primaries."""
    if "exif" not in image.info and image.format != "TIFF":
        return None
    tags = ExifTags.Base
    try:
        exif = image.getexif()
        details = exif.get_ifd(ExifTags.IFD.Exif)
        stated = details.get(tags.ColorSpace)
        if stated == _EXIF_SRGB:
            return None
        interop = exif.get_ifd(ExifTags.IFD.Interop) if ExifTags.IFD.Interop in details else {}
        if stated == _EXIF_ADOBE or interop.get(ExifTags.Interop.InteropIndex) == "R03":
            return ADOBE_RGB
        if tags.PrimaryChromaticities not in exif:
            return None
        numbers = (*exif.get(tags.WhitePoint, D65), *exif[tags.PrimaryChromaticities])
        return _by_numbers(tuple(map(float, numbers)), float(details.get(tags.Gamma, _USUAL_GAMMA)))
    except Exception:  # viewers show a photo with broken EXIF as sRGB
        return None
