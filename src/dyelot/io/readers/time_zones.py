"""Time zone abbreviations, in lower case, and their offsets from UTC."""

import datetime as dt
from zoneinfo import ZoneInfo

_ABBREVIATIONS_BY_OFFSET_HOURS = {
    -10: "hst",
    -9: "akst",
    -8: "pst akdt",
    -7: "pdt mst",
    -6: "mdt",
    -5: "est cdt",
    -4: "edt",
    -3: "brt adt",
    0: "z ut utc gmt wet",
    1: "cet met mez bst west",
    2: "cest mest mesz eet sast",
    3: "eest msk trt",
    8: "awst hkt sgt",
    9: "jst kst",
    9.5: "acst",
    10: "aest",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}
UTC_OFFSET_MINUTES = {
    name: int(60 * hours)
    for hours, names in _ABBREVIATIONS_BY_OFFSET_HOURS.items()
    for name in names.split()
}
"""The offset from UTC of each abbreviation.

CST, IST, AST and GST are left out, because each of them is used by several time zones.
"""


def abbreviations_used_by(timezone: str) -> list[str]:
    """Return the abbreviations that a time zone uses in January and July, such as cet and cest."""
    year = dt.datetime.now(dt.UTC).year
    moments = (dt.datetime(year, month, 1, tzinfo=ZoneInfo(timezone)) for month in (1, 7))
    return [str(moment.tzname()).lower() for moment in moments]
