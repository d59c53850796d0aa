"""Time zones by their abbreviations, in lower case."""

import datetime as dt
from zoneinfo import ZoneInfo

_BY_HOURS = {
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
MINUTES_AHEAD = {
    name: int(60 * hours) for hours, names in _BY_HOURS.items() for name in names.split()
}
"""How far each is ahead of UTC. CST, IST, AST and GST are left out: each names several zones."""


def own_abbreviations(timezone: str) -> list[str]:
    """Return what a zone calls itself in winter and in summer."""
    year = dt.datetime.now(dt.UTC).year
    moments = (dt.datetime(year, month, 1, tzinfo=ZoneInfo(timezone)) for month in (1, 7))
    return [str(moment.tzname()).lower() for moment in moments]
