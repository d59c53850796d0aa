"""Every setting, defined once. docs/settings.md lists them for users."""

import codecs
import datetime as dt
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from dyelot.errors import InputError, suggestion
from dyelot.files import resolve
from dyelot.urls import public_location


def _beside_config(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str | Path):
        return resolve(str(value), (info.context or {}).get("folder", "."))
    return value


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("not a known text encoding") from None
    return codecs.lookup(name).name


def _count_or_auto(value: Any) -> Any:
    if value == "auto":
        return value
    if str(value).isdecimal() and 1 <= int(value) <= 255:
        return int(value)
    raise ValueError("give a number from 1 to 255, or 'auto'")


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("not a time zone. Name one such as Europe/Amsterdam") from None


def _cron(line: str) -> str:
    from cronsim import CronSim, CronSimError

    try:
        next(CronSim(line, dt.datetime.now()))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f"not a cron schedule such as '0 2 * * *' ({str(error) or 'it never comes'})"
        ) from None
    return line


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def _full_scale(value: Any) -> Any:
    return {"percent": 100, "factor": 1}.get(value, value) if isinstance(value, str) else value


def _grid(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.count(":") != 2:
        return value.split(",")
    first, last, step = map(float, value.split(":"))
    if not (step and 1 <= (last - first) / step <= 100_000):
        raise ValueError("give FIRST:LAST:STEP, such as 400:700:10")
    return [round(first + i * step, 6) for i in range(round((last - first) / step) + 1)]


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


Address = Annotated[str, PlainSerializer(public_location, when_used="json")]
"""A URL, whose secrets stay out of JSON and so out of Prefect."""
Location = Annotated[Address, BeforeValidator(_beside_config)]
"""A path or a URL. A relative path in a config file is relative to that file."""

Locations = Annotated[tuple[Location, ...], BeforeValidator(_several)]
SpectralMethod = Literal["local", "sc-pca", "cc-pca", "pca"]
Name = Annotated[str, Field(min_length=1, max_length=100)]
Method = Literal["dyes", "wsm", "mahalanobis"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
DateOrder = Literal["dmy", "mdy", "ymd"]


class Section(BaseModel):
    """A table of the config file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown setting {key!r}. {suggestion(key, cls.model_fields)}")
        return data

    @classmethod
    def parse(cls, values: Mapping[str, Any], *, file: Path | None = None) -> Self:
        """Validate `values`, raising an `InputError` that names each wrong key."""
        try:
            return cls.model_validate(values, context={"folder": file.parent if file else "."})
        except ValidationError as error:
            faults = "; ".join(_describe(fault) for fault in error.errors())
            raise InputError(f"{file}: {faults}" if file else faults) from None

    def override(self, **changes: Any) -> Self:
        """Return a copy with `changes`, less those that are None. Tables merge key by key."""
        return self.parse(_merged(self.model_dump(), changes))


def _describe(fault: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ")
    if not isinstance(fault["input"], dict):
        return f"{key} = {fault['input']!r}: {message}"
    return f"[{key}] {message}" if key else message


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], value)
        elif value is not None:
            merged[key] = value
    return merged


class PaletteSettings(Section):
    """How a photo becomes a palette. All of these enter the recipe."""

    method: Method = "dyes"
    colours: Annotated[int | Literal["auto"], BeforeValidator(_count_or_auto)] = "auto"
    keep_background: bool = False


class TableSettings(Section):
    """How to read a user's table."""

    map: dict[str, str] = {}
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"
    date_order: DateOrder | None = None


class CatalogueSettings(TableSettings):
    """A catalogue run."""

    source: Location | None = None
    feed: Name = "main"
    corrections: Location | None = None
    image_base: Location | None = None
    max_failed_share: float = Field(default=0.5, ge=0, le=1)
    photo_timeout: float = Field(default=30.0, gt=0)
    confirm: bool = False


class CalibrateSettings(Section):
    """How to read a retailer's colour words."""

    words: dict[str, str] = {}
    reset: bool = False


class ReductionSettings(Section):
    """How spectra are reduced. Without any of the three sizes, there are three components."""

    method: SpectralMethod = "local"
    components: int | None = Field(default=None, ge=1, le=64)
    variance: float | None = Field(default=None, gt=0, lt=1)
    max_delta_e: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    clusters: int | None = Field(default=None, ge=1, le=256)
    illuminant: str = "D65"
    observer: Annotated[Literal[2, 10], BeforeValidator(_whole)] = 2

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if sum(size is not None for size in (self.components, self.variance, self.max_delta_e)) > 1:
            raise ValueError("give only one of components, variance and max_delta_e")
        if self.variance and self.method == "local":
            raise ValueError("variance is for pca, sc-pca and cc-pca. With local, give max_delta_e")
        return self


class SpectraSettings(ReductionSettings, TableSettings):
    """A spectra run."""

    source: Locations = ()
    dataset: Name | None = None
    append: bool = False
    model: Name | None = None
    scale: (
        Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_full_scale)] | None
    ) = None
    wavelengths: Annotated[tuple[float, ...] | None, BeforeValidator(_grid)] = None
    plot: Location | None = None


class SalesSettings(TableSettings):
    """A load of sales."""

    source: Locations = ()
    feed: Name = "main"
    currency: Name | None = None
    decimal: Literal[".", ","] | None = None
    overlap: Literal["check", "add", "replace"] = "check"


class TrendsSettings(Section):
    """The trend tables and the report."""

    period: Literal["week", "month"] = "month"
    week_start: Annotated[Weekday, BeforeValidator(_lower)] = "monday"
    window: int = Field(default=12, ge=1, le=12)


class DownloadSettings(Section):
    """Photos and files at URLs."""

    allow_hosts: Annotated[tuple[str, ...], BeforeValidator(_several)] = ()
    connections: int = Field(default=16, ge=1, le=512)
    retries: int = Field(default=3, ge=0, le=20)
    timeout: float = Field(default=60.0, gt=0, le=3600)
    s3_endpoint: Address | None = None
    s3_anonymous: bool = False


class Settings(Section):
    """The whole config file."""

    store: Location = Field(default="store", validate_default=True)
    workers: int = Field(default_factory=cores, ge=1, le=512)
    wait: float = Field(default=0.0, ge=0)
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None
    schedule: Annotated[str, AfterValidator(_cron)] | None = None
    mirror: Location | None = None
    cluster: Address | None = None
    downloads: DownloadSettings = DownloadSettings()
    palette: PaletteSettings = PaletteSettings()
    catalogue: CatalogueSettings = CatalogueSettings()
    calibrate: CalibrateSettings = CalibrateSettings()
    spectra: SpectraSettings = SpectraSettings()
    sales: SalesSettings = SalesSettings()
    trends: TrendsSettings = TrendsSettings()

    def today(self) -> dt.date:
        """Return the date in the shop's time zone, or else in this machine's."""
        return dt.datetime.now(ZoneInfo(self.timezone) if self.timezone else None).date()


def load_settings(file: str | Path | None = None) -> Settings:
    """Read a TOML config file, or give the defaults without one."""
    if file is None:
        return Settings()
    try:
        values = tomllib.loads(Path(file).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the config {file}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{file} is not valid UTF-8 TOML: {error}") from None
    return Settings.parse(values, file=Path(file))
