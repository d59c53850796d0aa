"""The image formats that dyelot reads: their file extensions and their signatures (magic bytes)."""

import re

EXTENSIONS = (
    *("jpg", "jpeg", "jpe", "jfif", "mpo", "png", "apng", "webp", "avif", "avifs"),
    *("gif", "tif", "tiff", "bmp", "heic", "heif", "hif"),
)
SIGNATURE_BYTES = 32

# Each group is named as Pillow names the format. Only these decoders of Pillow's are ever run on a
# user's file.
_SIGNATURES = re.compile(
    rb"(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG)|(?P<WEBP>RIFF....WEBP)|(?P<GIF>GIF8[79]a)"
    rb"|(?P<TIFF>II[*+]\x00|MM\x00[*+])|(?P<BMP>BM....\x00\x00\x00\x00)"
    rb"|(?P<AVIF>....ftyp(?:....)*?avi[fs])|(?P<HEIF>....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1))",
    re.DOTALL,
)


def detect_format(header: bytes) -> str | None:
    """Detect an image's format, such as "JPEG", from its first bytes. Returns None if unknown."""
    match = _SIGNATURES.match(header[:SIGNATURE_BYTES])
    return match.lastgroup if match else None
