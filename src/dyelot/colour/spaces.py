"""Conversions between the sRGB, CIE XYZ and CIELAB colour spaces.

Colours are under D65 and the 2° observer unless another white point is given. sRGB runs from 0 to
255, and the white point has Y = 1. Arrays have shape (n, 3). The `*_pixel` functions hold the
formulas for one colour, and the array functions loop over them.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyelot.numeric.compiled import kernel, kernel_helper

Floats = NDArray[np.float64]
Triple = tuple[float, float, float]

_PRIMARIES = np.array([[0.64, 0.30, 0.15], [0.33, 0.60, 0.06], [0.03, 0.10, 0.79]])  # x, y, z
D65 = np.array([0.3127, 0.3290, 1 - 0.3127 - 0.3290]) / 0.3290
_D50 = np.array([0.9642, 1, 0.8249])
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
"""The Bradford matrix, from XYZ to the cone responses that chromatic adaptation scales."""
# This is derived from the primaries, since the sRGB standard's rounded matrix would tint grey.
_RGB_TO_XYZ = _PRIMARIES * np.linalg.solve(_PRIMARIES, D65)
# Relative XYZ is XYZ divided by the XYZ of the white point.
_RGB_TO_RELATIVE_XYZ = _RGB_TO_XYZ / D65[:, None]
_RELATIVE_XYZ_TO_RGB = np.ascontiguousarray(np.linalg.inv(_RGB_TO_RELATIVE_XYZ))
_CURVE_THRESHOLD = 6 / 29  # where Lab's curve turns from a straight line into a cube root
LIGHTNESS_OFFSET = 16  # L plus this offset is proportional to the cube root of Y


@kernel_helper
def _srgb_to_linear(value: float) -> float:
    """Undo sRGB's gamma: turn a channel value from 0 to 255 into linear light from 0 to 1."""
    v = value / 255
    return v / 12.92 if v <= 0.04045 else float(((v + 0.055) / 1.055) ** 2.4)


@kernel_helper
def _linear_to_srgb(v: float) -> float:
    """Apply sRGB's gamma: clip linear light to [0, 1] and return a channel value up to 255."""
    v = min(max(v, 0.0), 1.0)
    return 255 * (12.92 * v if v <= 0.04045 / 12.92 else float(1.055 * v ** (1 / 2.4) - 0.055))


@kernel_helper
def _lab_curve(t: float) -> float:
    """Return CIELAB's function f(t): a cube root, with a straight segment near black."""
    return float(np.cbrt(t)) if t > _CURVE_THRESHOLD**3 else t / (3 * _CURVE_THRESHOLD**2) + 4 / 29


@kernel_helper
def _inverse_lab_curve(f: float) -> float:
    """Return the relative X, Y or Z at which CIELAB's cube-root curve has the value `f`."""
    return f**3 if f > _CURVE_THRESHOLD else 3 * _CURVE_THRESHOLD**2 * (f - 4 / 29)


@kernel_helper
def _multiply_matrix_vector(m: Floats, u: float, v: float, w: float) -> Triple:
    """Multiply the 3 by 3 matrix `m` by the column vector (u, v, w)."""
    return (
        m[0, 0] * u + m[0, 1] * v + m[0, 2] * w,
        m[1, 0] * u + m[1, 1] * v + m[1, 2] * w,
        m[2, 0] * u + m[2, 1] * v + m[2, 2] * w,
    )


@kernel_helper
def _lab_from_curve_values(fx: float, fy: float, fz: float) -> Triple:
    """Return L, a and b from the values of CIELAB's cube-root curve at relative X, Y and Z."""
    return 116 * fy - LIGHTNESS_OFFSET, 500 * (fx - fy), 200 * (fy - fz)


@kernel_helper
def xyz_to_lab_pixel(x: float, y: float, z: float) -> Triple:
    """Convert one XYZ colour to Lab. It must already be divided by the white point's XYZ."""
    return _lab_from_curve_values(_lab_curve(x), _lab_curve(y), _lab_curve(z))


@kernel_helper
def lab_with_derivatives(x: float, y: float, z: float) -> tuple[Triple, Triple]:
    """Convert one colour from relative XYZ to Lab, with the derivatives that a gradient needs.

    Relative XYZ is XYZ divided by the white point's XYZ. The second triple holds the derivative of
    CIELAB's cube-root curve at each of x, y and z.
    """
    fx, fy, fz = _lab_curve(x), _lab_curve(y), _lab_curve(z)
    derivatives = (
        1 / (3 * max(fx, _CURVE_THRESHOLD) ** 2),
        1 / (3 * max(fy, _CURVE_THRESHOLD) ** 2),
        1 / (3 * max(fz, _CURVE_THRESHOLD) ** 2),
    )
    return _lab_from_curve_values(fx, fy, fz), derivatives


@kernel_helper
def srgb_to_lab_pixel(r: float, g: float, b: float) -> Triple:
    """Convert one sRGB colour to Lab by the exact formulas, without the lookup tables."""
    x, y, z = _multiply_matrix_vector(
        _RGB_TO_RELATIVE_XYZ, _srgb_to_linear(r), _srgb_to_linear(g), _srgb_to_linear(b)
    )
    return xyz_to_lab_pixel(x, y, z)


@kernel
def _srgb_to_lab(rgb: Floats, lab: Floats) -> None:
    """Convert each row of `rgb` to Lab and write it to `lab`, which may be the same array."""
    for i in range(len(rgb)):
        lab[i, 0], lab[i, 1], lab[i, 2] = srgb_to_lab_pixel(rgb[i, 0], rgb[i, 1], rgb[i, 2])


@kernel
def _xyz_to_lab(xyz: Floats, lab: Floats) -> None:
    """Convert each row of relative XYZ to Lab and write it to `lab`, which may be `xyz` itself."""
    for i in range(len(xyz)):
        lab[i, 0], lab[i, 1], lab[i, 2] = xyz_to_lab_pixel(xyz[i, 0], xyz[i, 1], xyz[i, 2])


@kernel
def _lab_to_srgb(lab: Floats, rgb: Floats) -> None:
    """Convert each row of `lab` to sRGB and write it to `rgb`, which may be the same array."""
    for i in range(len(lab)):
        fy = (lab[i, 0] + LIGHTNESS_OFFSET) / 116
        fx, fz = fy + lab[i, 1] / 500, fy - lab[i, 2] / 200
        r, g, b = _multiply_matrix_vector(
            _RELATIVE_XYZ_TO_RGB,
            _inverse_lab_curve(fx),
            _inverse_lab_curve(fy),
            _inverse_lab_curve(fz),
        )
        rgb[i, 0], rgb[i, 1], rgb[i, 2] = _linear_to_srgb(r), _linear_to_srgb(g), _linear_to_srgb(b)


def as_rows(colours: ArrayLike) -> Floats:
    """Copy one or more colours into a C-ordered float64 array of shape (n, 3), as kernels need."""
    return np.array(colours, dtype=np.float64, order="C").reshape(-1, 3)


def srgb_to_xyz(rgb: ArrayLike) -> Floats:
    """Convert sRGB to XYZ."""
    return as_rows(np.vectorize(_srgb_to_linear)(as_rows(rgb)) @ _RGB_TO_XYZ.T)


def xyz_to_lab(xyz: ArrayLike, white: ArrayLike = D65) -> Floats:
    """Convert XYZ to Lab, relative to the white point `white`."""
    colours = as_rows(xyz) / np.asarray(white, dtype=np.float64)
    _xyz_to_lab(colours, colours)
    return colours


def srgb_to_lab(rgb: ArrayLike) -> Floats:
    """Convert sRGB to Lab."""
    colours = as_rows(rgb)
    _srgb_to_lab(colours, colours)
    return colours


def d50_to_d65(lab: ArrayLike) -> Floats:
    """Convert Lab under D50 (the white of ICC profiles) to D65, by Bradford adaptation."""
    lightness, a, b = as_rows(lab).T
    fy = (lightness + LIGHTNESS_OFFSET) / 116
    xyz = np.vectorize(_inverse_lab_curve)(np.column_stack([fy + a / 500, fy, fy - b / 200])) * _D50
    cones = xyz @ BRADFORD.T * (BRADFORD @ D65) / (BRADFORD @ _D50)
    return xyz_to_lab(np.linalg.solve(BRADFORD, cones.T).T)


def lab_to_srgb(lab: ArrayLike) -> NDArray[np.uint8]:
    """Convert Lab to 8-bit sRGB, clipping colours that lie outside the sRGB gamut."""
    colours = as_rows(lab)
    _lab_to_srgb(colours, colours)
    return np.rint(colours).astype(np.uint8)


def lab_to_hex(lab: ArrayLike) -> list[str]:
    """Convert Lab colours to hex codes of the form `#rrggbb`."""
    digits = lab_to_srgb(lab).tobytes().hex()
    return ["#" + digits[i : i + 6] for i in range(0, len(digits), 6)]


def hex_to_lab(codes: list[str]) -> Floats:
    """Convert hex codes of the form `#rrggbb` to Lab colours."""
    return srgb_to_lab(np.frombuffer(bytes.fromhex("".join(codes).replace("#", "")), np.uint8))


# Lookup tables for the formulas above. Taking a cube root for each channel of each pixel would
# cost more than decoding the photo.
_TABLE_STEPS = 4096
_LINEAR_TABLE = np.array([_srgb_to_linear(v) for v in range(256)]) * _TABLE_STEPS
_LAB_CURVE_TABLE = np.array([_lab_curve(i / _TABLE_STEPS) for i in range(_TABLE_STEPS + 2)])


@kernel_helper
def _interpolate_lab_curve(t: float) -> float:
    """Return CIELAB's cube-root curve by linear interpolation in a lookup table.

    `t` is scaled to run from 0 to `_TABLE_STEPS`, as the values of `_LINEAR_TABLE` are.
    """
    i = np.uint32(t)
    return float(_LAB_CURVE_TABLE[i] + (t - i) * (_LAB_CURVE_TABLE[i + 1] - _LAB_CURVE_TABLE[i]))


@kernel_helper
def byte_to_lab_pixel(r: int, g: int, b: int) -> Triple:
    """Convert one 8-bit sRGB colour to Lab by lookup tables, to within 0.005 of the exact value."""
    x, y, z = _multiply_matrix_vector(
        _RGB_TO_RELATIVE_XYZ, _LINEAR_TABLE[r], _LINEAR_TABLE[g], _LINEAR_TABLE[b]
    )
    return _lab_from_curve_values(
        _interpolate_lab_curve(x), _interpolate_lab_curve(y), _interpolate_lab_curve(z)
    )


@kernel_helper
def mean_rgb_to_lab_pixel(r: float, g: float, b: float) -> Triple:
    """Round an averaged sRGB colour to 8 bits, and convert it to Lab by lookup tables."""
    return byte_to_lab_pixel(np.uint8(r + 0.5), np.uint8(g + 0.5), np.uint8(b + 0.5))  # type: ignore[arg-type]


@kernel_helper
def pack_rgb(r: int, g: int, b: int) -> int:
    """Pack an 8-bit colour into the integer 0xRRGGBB."""
    return int(r) << 16 | int(g) << 8 | int(b)


@kernel
def image_to_lab(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Convert an 8-bit sRGB image (height, width, 3) to Lab planes (3, height, width)."""
    height, width, _ = rgb.shape
    lab = np.empty((3, height, width), np.float32)
    previous_code = -1
    lightness = a = b = 0.0
    for y in range(height):
        for x in range(width):
            red, green, blue = rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2]
            code = pack_rgb(red, green, blue)
            if code != previous_code:  # a backdrop repeats one colour for many pixels
                lightness, a, b = byte_to_lab_pixel(red, green, blue)
                previous_code = code
            lab[0, y, x], lab[1, y, x], lab[2, y, x] = lightness, a, b
    return lab
