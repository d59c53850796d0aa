"""sRGB, CIE XYZ and CIELAB, under D65 and the 2° observer unless a white is given.

sRGB runs from 0 to 255, and the white has Y = 1. Arrays have shape (n, 3). The `*_pixel`
kernels hold the formulas; everything else loops over them.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyelot.numeric.compiled import inner, kernel

Floats = NDArray[np.float64]
Triple = tuple[float, float, float]

_PRIMARIES = np.array([[0.64, 0.30, 0.15], [0.33, 0.60, 0.06], [0.03, 0.10, 0.79]])  # x, y, z
D65 = np.array([0.3127, 0.3290, 1 - 0.3127 - 0.3290]) / 0.3290
_D50 = np.array([0.9642, 1, 0.8249])
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
"""From XYZ to the responses that are scaled when the eye adapts to another white."""
# Derived, not quoted: the standard's rounded matrix would give grey a slight tint.
_RGB_TO_XYZ = _PRIMARIES * np.linalg.solve(_PRIMARIES, D65)
_RGB_TO_RELATIVE = _RGB_TO_XYZ / D65[:, None]
_RELATIVE_TO_RGB = np.ascontiguousarray(np.linalg.inv(_RGB_TO_RELATIVE))
_KNEE = 6 / 29  # where Lab's curve turns from a straight line into a cube root
LIGHTNESS_OFFSET = 16  # L plus this is in proportion to the cube root of Y


@inner
def _to_linear(value: float) -> float:
    v = value / 255
    return v / 12.92 if v <= 0.04045 else float(((v + 0.055) / 1.055) ** 2.4)


@inner
def _from_linear(v: float) -> float:
    v = min(max(v, 0.0), 1.0)
    return 255 * (12.92 * v if v <= 0.04045 / 12.92 else float(1.055 * v ** (1 / 2.4) - 0.055))


@inner
def _curve(t: float) -> float:
    return float(np.cbrt(t)) if t > _KNEE**3 else t / (3 * _KNEE**2) + 4 / 29


@inner
def _uncurve(f: float) -> float:
    return f**3 if f > _KNEE else 3 * _KNEE**2 * (f - 4 / 29)


@inner
def _times(m: Floats, u: float, v: float, w: float) -> Triple:
    return (
        m[0, 0] * u + m[0, 1] * v + m[0, 2] * w,
        m[1, 0] * u + m[1, 1] * v + m[1, 2] * w,
        m[2, 0] * u + m[2, 1] * v + m[2, 2] * w,
    )


@inner
def _opponents(fx: float, fy: float, fz: float) -> Triple:
    return 116 * fy - LIGHTNESS_OFFSET, 500 * (fx - fy), 200 * (fy - fz)


@inner
def xyz_to_lab_pixel(x: float, y: float, z: float) -> Triple:
    """Convert XYZ that is already divided by its white's."""
    return _opponents(_curve(x), _curve(y), _curve(z))


@inner
def lab_with_slopes(x: float, y: float, z: float) -> tuple[Triple, Triple]:
    """Return `xyz_to_lab_pixel`, and the slope of its cube-root curve at each of x, y and z."""
    fx, fy, fz = _curve(x), _curve(y), _curve(z)
    slopes = (
        1 / (3 * max(fx, _KNEE) ** 2),
        1 / (3 * max(fy, _KNEE) ** 2),
        1 / (3 * max(fz, _KNEE) ** 2),
    )
    return _opponents(fx, fy, fz), slopes


@inner
def srgb_to_lab_pixel(r: float, g: float, b: float) -> Triple:
    """Convert one colour exactly."""
    x, y, z = _times(_RGB_TO_RELATIVE, _to_linear(r), _to_linear(g), _to_linear(b))
    return xyz_to_lab_pixel(x, y, z)


@kernel
def _srgb_to_lab(rgb: Floats, lab: Floats) -> None:
    for i in range(len(rgb)):
        lab[i, 0], lab[i, 1], lab[i, 2] = srgb_to_lab_pixel(rgb[i, 0], rgb[i, 1], rgb[i, 2])


@kernel
def _xyz_to_lab(xyz: Floats, lab: Floats) -> None:
    for i in range(len(xyz)):
        lab[i, 0], lab[i, 1], lab[i, 2] = xyz_to_lab_pixel(xyz[i, 0], xyz[i, 1], xyz[i, 2])


@kernel
def _lab_to_srgb(lab: Floats, rgb: Floats) -> None:
    for i in range(len(lab)):
        fy = (lab[i, 0] + LIGHTNESS_OFFSET) / 116
        fx, fz = fy + lab[i, 1] / 500, fy - lab[i, 2] / 200
        r, g, b = _times(_RELATIVE_TO_RGB, _uncurve(fx), _uncurve(fy), _uncurve(fz))
        rgb[i, 0], rgb[i, 1], rgb[i, 2] = _from_linear(r), _from_linear(g), _from_linear(b)


def as_rows(colours: ArrayLike) -> Floats:
    """Give one colour or many the shape (n, 3) and the layout that kernels are compiled for."""
    return np.array(colours, dtype=np.float64, order="C").reshape(-1, 3)


def srgb_to_xyz(rgb: ArrayLike) -> Floats:
    """Convert sRGB to XYZ."""
    return as_rows(np.vectorize(_to_linear)(as_rows(rgb)) @ _RGB_TO_XYZ.T)


def xyz_to_lab(xyz: ArrayLike, white: ArrayLike = D65) -> Floats:
    """Convert XYZ to Lab."""
    colours = as_rows(xyz) / np.asarray(white, dtype=np.float64)
    _xyz_to_lab(colours, colours)
    return colours


def srgb_to_lab(rgb: ArrayLike) -> Floats:
    """Convert sRGB to Lab."""
    colours = as_rows(rgb)
    _srgb_to_lab(colours, colours)
    return colours


def d50_to_d65(lab: ArrayLike) -> Floats:
    """Adapt Lab from the white of ICC's profiles to ours, by Bradford's transform."""
    light, a, b = as_rows(lab).T
    middle = (light + LIGHTNESS_OFFSET) / 116
    xyz = (
        np.vectorize(_uncurve)(np.column_stack([middle + a / 500, middle, middle - b / 200])) * _D50
    )
    cones = xyz @ BRADFORD.T * (BRADFORD @ D65) / (BRADFORD @ _D50)
    return xyz_to_lab(np.linalg.solve(BRADFORD, cones.T).T)


def lab_to_srgb(lab: ArrayLike) -> NDArray[np.uint8]:
    """Convert Lab to 8-bit sRGB, clipping what lies outside its gamut."""
    colours = as_rows(lab)
    _lab_to_srgb(colours, colours)
    return np.rint(colours).astype(np.uint8)


def lab_to_hex(lab: ArrayLike) -> list[str]:
    """Convert Lab to `#rrggbb`."""
    digits = lab_to_srgb(lab).tobytes().hex()
    return ["#" + digits[i : i + 6] for i in range(0, len(digits), 6)]


def hex_to_lab(codes: list[str]) -> Floats:
    """Convert `#rrggbb` to Lab."""
    return srgb_to_lab(np.frombuffer(bytes.fromhex("".join(codes).replace("#", "")), np.uint8))


# Tables of the formulas above. A cube root a channel would cost more than decoding the photo.
_STEPS = 4096
_LINEAR = np.array([_to_linear(v) for v in range(256)]) * _STEPS
_CURVE = np.array([_curve(i / _STEPS) for i in range(_STEPS + 2)])


@inner
def _tabled_curve(t: float) -> float:
    """Interpolate `_curve`. `t` runs from 0 to `_STEPS`, as `_LINEAR` does."""
    i = np.uint32(t)
    return float(_CURVE[i] + (t - i) * (_CURVE[i + 1] - _CURVE[i]))


@inner
def byte_to_lab_pixel(r: int, g: int, b: int) -> Triple:
    """Convert one 8-bit colour by table, to within 0.005 of the exact value."""
    x, y, z = _times(_RGB_TO_RELATIVE, _LINEAR[r], _LINEAR[g], _LINEAR[b])
    return _opponents(_tabled_curve(x), _tabled_curve(y), _tabled_curve(z))


@inner
def mean_to_lab_pixel(r: float, g: float, b: float) -> Triple:
    """Round a mean of 8-bit colours to the nearest one, and convert that by table."""
    return byte_to_lab_pixel(np.uint8(r + 0.5), np.uint8(g + 0.5), np.uint8(b + 0.5))  # type: ignore[arg-type]


@inner
def colour_code(r: int, g: int, b: int) -> int:
    """Pack an 8-bit colour into the number 0xRRGGBB."""
    return int(r) << 16 | int(g) << 8 | int(b)


@kernel
def image_to_lab(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Convert an 8-bit image of shape (height, width, 3) to planes of shape (3, height, width)."""
    height, width, _ = rgb.shape
    lab = np.empty((3, height, width), np.float32)
    previous = -1
    light = a = b = 0.0
    for y in range(height):
        for x in range(width):
            red, green, blue = rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2]
            code = colour_code(red, green, blue)
            if code != previous:  # backdrops come in long runs
                light, a, b = byte_to_lab_pixel(red, green, blue)
                previous = code
            lab[0, y, x], lab[1, y, x], lab[2, y, x] = light, a, b
    return lab
