"""The picture formats that dyelot reads, by name and by first bytes."""

import re

EXTENSIONS = (
    *("jpg", "jpeg", "jpe", "jfif", "mpo", "png", "apng", "webp", "avif", "avifs"),
    *("gif", "tif", "tiff", "bmp", "heic", "heif", "hif"),
)
SIGNATURE_BYTES = 32

# Group names are Pillow's. No other decoder of Pillow's ever sees a user's file.
_SIGNATURES = re.compile(
    rb"(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG)|(?P<WEBP>RIFF....WEBP)|(?P<GIF>GIF8[79]a)"
    rb"|(?P<TIFF>II[*+]\x00|MM\x00[*+])|(?P<BMP>BM....\x00\x00\x00\x00)"
    rb"|(?P<AVIF>....ftyp(?:....)*?avi[fs])|(?P<HEIF>....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1))",
    re.DOTALL,
)


def format_of(head: bytes) -> str | None:
    """Name the format that a file's first bytes announce, whatever its extension says."""
    found = _SIGNATURES.match(head[:SIGNATURE_BYTES])
    return found.lastgroup if found else None
