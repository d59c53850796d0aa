"""Every setting, defined once. configs/everything.toml lists them for users."""

import datetime as dt
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from dyelot.arguments import PathLike, argument_error, as_path
from dyelot.errors import InputError, suggestion
from dyelot.io.urls import redact_url
from dyelot.settings import values


def cores() -> int:
    """Return how many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


Address = Annotated[str, PlainSerializer(redact_url, when_used="json")]
"""A URL, whose secrets stay out of JSON and so out of Prefect."""
Location = Annotated[Address, BeforeValidator(values.beside_config)]
"""A path or a URL. A relative path in a config file is relative to that file."""

Locations = Annotated[tuple[Location, ...], BeforeValidator(values.several)]
SpectralMethod = Literal["local", "sc-pca", "cc-pca", "pca"]
Name = Annotated[str, Field(min_length=1, max_length=100)]
Method = Literal["dyes", "wsm", "mahalanobis"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Meaning = Literal["sale", "return", "refunded", "none"]
"""Of a status or a row type. A `refunded` row is a sale that was later paid back."""
DateOrder = Literal["dmy", "mdy", "ymd"]
Observer = Annotated[Literal[2, 10], BeforeValidator(values.whole_number)]
Scale = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(values.full_scale)]


class Section(BaseModel):
    """A table of the config file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    if not TYPE_CHECKING:  # type checkers keep the signature that pydantic derives from the fields

        def __init__(self, /, **content: Any) -> None:
            """Validate the settings, and raise an `InputError` that names each wrong one."""
            try:
                super().__init__(**content)
            except ValidationError as error:
                raise InputError(_describe_errors(error)) from None

        __init__.__pydantic_base_init__ = True  # nested sections are still built by pydantic

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                raise ValueError(f"unknown setting {key!r}. {suggestion(key, cls.model_fields)}")
        return data

    @classmethod
    def parse(cls, content: Mapping[str, Any], *, file: Path | None = None) -> Self:
        """Validate `content`, raising an `InputError` that names each wrong key."""
        try:
            return cls.model_validate(content, context={"folder": file.parent if file else "."})
        except ValidationError as error:
            problems = _describe_errors(error)
            raise InputError(f"{file}: {problems}" if file else problems) from None

    def override(self, **changes: Any) -> Self:
        """Return a copy with `changes`, less those that are None. Tables merge key by key."""
        return self.parse(_merged(self.model_dump(), changes))


def _describe_errors(error: ValidationError) -> str:
    """Return one message that names each wrong setting, with its value and what is wrong."""
    return "; ".join(map(_describe, error.errors()))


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
    colours: Annotated[int | Literal["auto"], BeforeValidator(values.count_or_auto)] = "auto"
    keep_background: bool = False


class TableSettings(Section):
    """How to read a user's table."""

    map: dict[str, str] = {}
    encoding: Annotated[str, AfterValidator(values.encoding)] = "utf-8"
    date_order: DateOrder | None = None


class CatalogueSettings(TableSettings):
    """A catalogue run."""

    source: Location | tuple[Location, ...] | None = None
    feed: Name = "main"
    id_prefix: Name | None = None
    corrections: Location | None = None
    card: Location | None = None
    card_within: float = Field(default=10.0, gt=0, le=100)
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
    observer: Observer = 2

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        sizes = (self.components, self.variance, self.max_delta_e)
        if len([size for size in sizes if size is not None]) > 1:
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
    scale: Scale | None = None
    wavelengths: Annotated[tuple[float, ...] | None, BeforeValidator(values.wavelengths)] = None
    plot: Location | None = None


class QcSettings(TableSettings):
    """A load of standards and batches. A part of the tolerance that is None stays as it was."""

    source: Locations = ()
    formula: Annotated[Literal["cmc", "ciede2000"], BeforeValidator(values.lower_case)] | None = (
        None
    )
    ratio: Annotated[str, AfterValidator(values.ratio)] | None = None
    limit: float | None = Field(default=None, gt=0, le=100)
    lights: (
        Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(values.listed)] | None
    ) = None
    observer: Observer | None = None
    group_within: float | None = Field(default=None, gt=0, le=100)
    scale: Scale | None = None


class SalesSettings(TableSettings):
    """A load of sales."""

    source: Locations = ()
    feed: Name = "main"
    currency: Name | None = None
    decimal: Literal[".", ","] | None = None
    overlap: Literal["check", "add", "replace"] = "check"
    meanings: dict[str, Meaning] = {}


class StockSettings(TableSettings):
    """A load of stock."""

    source: Locations = ()
    feed: Name = "main"
    decimal: Literal[".", ","] | None = None
    repeats: Literal["check", "add"] = "check"
    counted_today: bool = False


class TrendsSettings(Section):
    """The trend tables and the report."""

    period: Literal["week", "month"] = "month"
    week_start: Annotated[Weekday, BeforeValidator(values.lower_case)] = "monday"
    calendar: Annotated[Literal["gregorian", "4-5-4"], BeforeValidator(values.calendar)] = (
        "gregorian"
    )
    by: Literal["period", "season"] = "period"
    window: int = Field(default=12, ge=1, le=12)


class DownloadSettings(Section):
    """Photos and files at URLs."""

    allow_hosts: Annotated[tuple[str, ...], BeforeValidator(values.several)] = ()
    connections: int = Field(default=16, ge=1, le=512)
    retries: int = Field(default=3, ge=0, le=20)
    timeout: float = Field(default=60.0, gt=0, le=3600)
    refresh: bool = False
    s3_endpoint: Address | None = None
    s3_anonymous: bool = False


class Settings(Section):
    """The whole config file."""

    store: Location = Field(default="store", validate_default=True)
    workers: int = Field(default_factory=cores, ge=1, le=512)
    wait: float = Field(default=0.0, ge=0)
    timezone: Annotated[str, AfterValidator(values.time_zone)] | None = None
    schedule: Annotated[str, AfterValidator(values.cron_line)] | None = None
    mirror: Location | None = None
    cluster: Address | None = None
    downloads: DownloadSettings = DownloadSettings()
    palette: PaletteSettings = PaletteSettings()
    catalogue: CatalogueSettings = CatalogueSettings()
    calibrate: CalibrateSettings = CalibrateSettings()
    spectra: SpectraSettings = SpectraSettings()
    qc: QcSettings = QcSettings()
    sales: SalesSettings = SalesSettings()
    stock: StockSettings = StockSettings()
    trends: TrendsSettings = TrendsSettings()

    def today(self) -> dt.date:
        """Return the date in the shop's time zone, or else in this machine's."""
        return dt.datetime.now(ZoneInfo(self.timezone) if self.timezone else None).date()


def load_settings(file: PathLike | None = None) -> Settings:
    """Read a TOML config file, or give the defaults without one."""
    if file is None:
        return Settings()
    file = as_path(file, "file")
    try:
        content = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the config {file}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{file} is not valid UTF-8 TOML: {error}") from None
    return Settings.parse(content, file=file)


def as_settings(settings: Settings | None, config: PathLike | None = None) -> Settings:
    """Return a flow's settings: those given, or else those in `config`, or else the defaults.

    A deployment passes its settings as a dictionary, so that is accepted too.
    """
    if settings is None:
        return load_settings(None if config is None else as_path(config, "config"))
    if isinstance(settings, Mapping):
        return Settings.parse(settings)
    if not isinstance(settings, Settings):
        raise argument_error("settings", "a `dyelot.Settings`, as from `load_settings`", settings)
    return settings
