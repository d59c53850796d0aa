"""Detect a photo's colour space from CICP codes, PNG chunks or EXIF, instead of an ICC profile."""

from PIL import ExifTags, Image

from dyelot.errors import PhotoError, Reason
from dyelot.photos.images.cicp import ColourCodes, parse_avif_codes, parse_png_codes
from dyelot.photos.images.rgb_spaces import ADOBE_RGB, D65, SRGB, RgbSpace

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
# Gamma by H.273 transfer code, where None means the sRGB curve (code 13). The video codes define
# only the camera's curve and not the display's, so they are read as sRGB too.
_GAMMAS: dict[int, float | None] = {
    **dict.fromkeys((0, 1, 2, 6, 7, 11, 12, 13, 14, 15)),
    4: 2.2,
    5: 2.8,
    8: 1.0,
}
_HDR_CURVES = {16: "PQ", 18: "HLG"}
_EXIF_SRGB, _EXIF_ADOBE = 1, 2  # values of the EXIF tag ColorSpace
_SRGB_GAMMA = 2.2
_GAMMA_TOLERANCE = 0.03
_MIN_GAMMA, _MAX_GAMMA = 0.1, 10


def declared_colour_space(image: Image.Image, data: bytes) -> RgbSpace | None:
    """Return the RGB colour space that a photo's metadata declares. `data` is the file's bytes.

    None means that the photo's ICC profile applies, or sRGB if it has no profile. The order of
    precedence is PNG's `cICP` chunk, an ICC profile, the `nclx` box or PNG's older colour chunks,
    and then EXIF. Raises `PhotoError` for HDR and for unsupported colour codes.
    """
    codes = _read_codes(image, data)
    if codes and codes.transfer in _HDR_CURVES:
        raise PhotoError(
            Reason.UNSUPPORTED, f"it is HDR ({_HDR_CURVES[codes.transfer]}): export it as sRGB"
        )
    if codes and image.format == "PNG":
        return _space_from_codes(codes)
    if image.info.get("icc_profile") or image.mode == "CMYK" or "srgb" in image.info:
        return None
    if codes:
        return _space_from_codes(codes)
    if "gamma" in image.info or "chromaticity" in image.info:
        gamma = image.info.get("gamma")
        return _space_from_chromaticities(
            image.info.get("chromaticity", SRGB), 1 / gamma if gamma else None
        )
    return _space_from_exif(image)


def _read_codes(image: Image.Image, data: bytes) -> ColourCodes | None:
    """Return the H.273 colour codes of a PNG, AVIF or HEIF image, or None if it has none."""
    if image.format == "PNG":
        return parse_png_codes(data)
    if image.format == "AVIF":
        return parse_avif_codes(data)
    if nclx := image.info.get("nclx_profile"):
        return ColourCodes(nclx["color_primaries"], nclx["transfer_characteristics"])
    return None


def _space_from_codes(codes: ColourCodes) -> RgbSpace:
    """Return the RGB space for H.273 colour codes. Raises `PhotoError` if they are unsupported."""
    if codes.primaries not in _PRIMARIES or codes.transfer not in _GAMMAS:
        raise PhotoError(
            Reason.UNSUPPORTED,
            f"its colour space (primaries {codes.primaries}, curve {codes.transfer}) is not read",
        )
    return RgbSpace(_PRIMARIES[codes.primaries], _GAMMAS[codes.transfer], codes.narrow_range)


def _space_from_chromaticities(
    chromaticities: tuple[float, ...], gamma: float | None
) -> RgbSpace | None:
    """Return the RGB space with the given chromaticities and gamma, or None if it is sRGB.

    An impossible gamma or impossible chromaticities are replaced by those of sRGB. sRGB's primaries
    with a gamma of 2.2 count as sRGB, because programs declare sRGB with those values.
    """
    if gamma is not None and not _MIN_GAMMA <= gamma <= _MAX_GAMMA:
        gamma = None
    space = RgbSpace(tuple(chromaticities), gamma)
    if not space.is_valid:
        space = RgbSpace(SRGB, gamma)
    if space.has_srgb_primaries and abs((gamma or _SRGB_GAMMA) - _SRGB_GAMMA) < _GAMMA_TOLERANCE:
        return None
    return space


def _space_from_exif(image: Image.Image) -> RgbSpace | None:
    """Return the RGB space that a photo's EXIF declares, or None for sRGB or no declaration.

    Cameras mark Adobe RGB by an "uncalibrated" ColorSpace tag with the DCF interoperability index
    "R03", or by listing its primaries.
    """
    if "exif" not in image.info and image.format != "TIFF":
        return None
    tags = ExifTags.Base
    try:
        exif = image.getexif()
        exif_ifd = exif.get_ifd(ExifTags.IFD.Exif)
        colour_space_tag = exif_ifd.get(tags.ColorSpace)
        if colour_space_tag == _EXIF_SRGB:
            return None
        interop = exif.get_ifd(ExifTags.IFD.Interop) if ExifTags.IFD.Interop in exif_ifd else {}
        if colour_space_tag == _EXIF_ADOBE or interop.get(ExifTags.Interop.InteropIndex) == "R03":
            return ADOBE_RGB
        if tags.PrimaryChromaticities not in exif:
            return None
        chromaticities = (*exif.get(tags.WhitePoint, D65), *exif[tags.PrimaryChromaticities])
        return _space_from_chromaticities(
            tuple(map(float, chromaticities)), float(exif_ifd.get(tags.Gamma, _SRGB_GAMMA))
        )
    except Exception:  # viewers show a photo with broken EXIF as sRGB
        return None
