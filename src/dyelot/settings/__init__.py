"""The definition of every setting. configs/everything.toml describes them for users."""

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
from dyelot.errors import InputError, suggest_choice
from dyelot.io.dated import Query
from dyelot.io.urls import redact_url
from dyelot.settings import values


def available_cores() -> int:
    """Return the number of CPU cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


Url = Annotated[str, PlainSerializer(redact_url, when_used="json")]
"""A URL. Its secrets are redacted when it is serialised to JSON, so Prefect never stores them."""
Location = Annotated[Url, BeforeValidator(values.resolve_path)]
"""A path or a URL. A relative path in a config file is relative to that file."""

Locations = Annotated[tuple[Location, ...], BeforeValidator(values.as_list)]
SpectralMethod = Literal["local", "sc-pca", "cc-pca", "pca"]
Name = Annotated[str, Field(min_length=1, max_length=100)]
PaletteMethod = Literal["dyes", "wsm", "mahalanobis"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Meaning = Literal["sale", "return", "refunded", "none"]
"""What a sales row's status or type means. A `refunded` row is a sale that was later paid back."""
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]
Texts = Annotated[tuple[str, ...], BeforeValidator(values.as_list)]
Observer = Annotated[Literal[2, 10], BeforeValidator(values.parse_integer)]
"""The CIE standard observer, by its field of view in degrees."""
FullScale = Annotated[
    float, Field(gt=0, allow_inf_nan=False), BeforeValidator(values.parse_full_scale)
]
"""The number that means 100% reflectance in a file of spectra."""


class Section(BaseModel):
    """The base class of a group of settings, which is one table of the TOML config file."""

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
        """Reject a key that is not a setting, and suggest the closest setting."""
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                raise ValueError(
                    f"unknown setting {key!r}. {suggest_choice(str(key), cls.model_fields)}"
                )
        return data

    @classmethod
    def parse(cls, content: Mapping[str, Any], *, file: Path | None = None) -> Self:
        """Validate a mapping of settings, and raise an `InputError` that names each wrong one.

        `file` is the config file that they came from. Relative paths are resolved against its
        folder.
        """
        try:
            return cls.model_validate(content, context={"folder": file.parent if file else "."})
        except ValidationError as error:
            problems = _describe_errors(error)
            raise InputError(f"{file}: {problems}" if file else problems) from None

    def override(self, **changes: Any) -> Self:
        """Return a validated copy of these settings with `changes` applied.

        A change whose value is None is ignored. Nested dictionaries are merged key by key.
        """
        return self.parse(_deep_merge(self.model_dump(), changes))


def _describe_errors(error: ValidationError) -> str:
    """Return one message that names each wrong setting, with its value and what is wrong."""
    return "; ".join(map(_describe_error, error.errors()))


def _describe_error(error_details: Mapping[str, Any]) -> str:
    """Return the message for one pydantic error: the setting, its value and the problem."""
    key = ".".join(str(part) for part in error_details["loc"])
    message = error_details["msg"].removeprefix("Value error, ")
    if not isinstance(error_details["input"], dict):
        return f"{key} = {error_details['input']!r}: {message}"
    return f"[{key}] {message}" if key else message


def _deep_merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` with `changes` merged in recursively, ignoring changes that are None."""
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _deep_merge(base[key], value)
        elif value is not None:
            merged[key] = value
    return merged


class PaletteSettings(Section):
    """The `[palette]` settings: how a colour palette is extracted from a photo.

    All of them are part of the *recipe*, the hash under which a photo's palette is cached.
    """

    method: PaletteMethod = "dyes"
    colours: Annotated[int | Literal["auto"], BeforeValidator(values.parse_colour_count)] = "auto"
    keep_background: bool = False


class FileSettings(Section):
    """The settings for reading a user's file, which every kind of load shares."""

    encoding: Annotated[str, AfterValidator(values.validate_encoding)] = "utf-8"
    date_order: DateOrder | None = None
    query: Annotated[str, Field(min_length=1)] | None = None

    def query_for(self, date: dt.date) -> Query | None:
        """Return the `query` of a load for this date, if there is one."""
        return Query(self.query, date) if self.query else None


class TableSettings(FileSettings):
    """The settings for reading a table of measurements.

    `map` gives the column's header for each field that is not recognised automatically.
    """

    map: dict[str, str] = {}


class FeedSettings(FileSettings):
    """The settings for reading a feed's exports of sales, stock or products.

    All but `feed`, `encoding`, `skip_bad` and `reset_reading` are stored with the feed's reading.
    """

    feed: Name = "main"
    map: dict[str, str | tuple[str, ...]] = {}
    where: str | None = None
    ignore: Texts = ()
    sheets: Texts = ()
    skip_sheets: Texts = ()
    decimal: DecimalMark | None = None
    skip_bad: int = Field(default=0, ge=0)
    reset_reading: bool = False


class CatalogueSettings(FeedSettings):
    """The `[catalogue]` settings, for loading a product listing and its photos."""

    source: Location | tuple[Location, ...] | None = None
    meanings: dict[str, Literal["listed", "none"]] = {}
    id_prefix: Name | None = None
    corrections: Location | None = None
    card: Location | None = None
    card_within: float = Field(default=10.0, gt=0, le=100)
    image_base: Location | None = None
    max_failed_share: float = Field(default=0.5, ge=0, le=1)
    photo_timeout: float = Field(default=30.0, gt=0)
    confirm: bool = False


class CalibrateSettings(Section):
    """The `[calibrate]` settings, for tuning the colour naming to a retailer's own labels.

    `words` gives the colour family of each of the retailer's colour words.
    """

    words: dict[str, str] = {}
    reset: bool = False


class ReductionSettings(Section):
    """The settings for reducing spectra to a few coefficients each.

    At most one of `components`, `variance` and `max_delta_e` sets the number of components. Without
    any of them, there are three components.
    """

    method: SpectralMethod = "local"
    components: int | None = Field(default=None, ge=1, le=64)
    variance: float | None = Field(default=None, gt=0, lt=1)
    max_delta_e: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    clusters: int | None = Field(default=None, ge=1, le=256)
    illuminant: str = "D65"
    observer: Observer = 2

    @model_validator(mode="after")
    def _validate_component_options(self) -> Self:
        """Raise if more than one setting chooses the number of principal components.

        `variance` is also refused with the method "local", which does not support it.
        """
        options = (self.components, self.variance, self.max_delta_e)
        if len([option for option in options if option is not None]) > 1:
            raise ValueError(
                "give only one of components, variance and max_delta_e, since each of them sets "
                "the number of components"
            )
        if self.variance and self.method == "local":
            raise ValueError(
                "variance works only with the methods pca, sc-pca and cc-pca. With the method "
                "local, give max_delta_e or components instead"
            )
        return self


class SpectraSettings(ReductionSettings, TableSettings):
    """The `[spectra]` settings, for loading and reducing measured reflectance spectra."""

    source: Locations = ()
    dataset: Name | None = None
    append: bool = False
    model: Name | None = None
    scale: FullScale | None = None
    wavelengths: Annotated[tuple[float, ...] | None, BeforeValidator(values.parse_wavelengths)] = (
        None
    )
    plot: Location | None = None


class QcSettings(TableSettings):
    """The `[qc]` settings, for loading standards and batches for colour quality control.

    A tolerance setting that is None, such as `limit`, keeps the value that the store already has.
    """

    source: Locations = ()
    formula: Annotated[Literal["cmc", "ciede2000"], BeforeValidator(values.lower_case)] | None = (
        None
    )
    ratio: Annotated[str, AfterValidator(values.normalise_cmc_ratio)] | None = None
    limit: float | None = Field(default=None, gt=0, le=100)
    lights: (
        Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(values.split_names)] | None
    ) = None
    observer: Observer | None = None
    group_within: float | None = Field(default=None, gt=0, le=100)
    scale: FullScale | None = None


class SalesSettings(FeedSettings):
    """The `[sales]` settings, for loading exports of sales lines."""

    source: Locations = ()
    meanings: dict[str, Meaning] = {}
    fill_down: dict[str, bool] = {}
    subtotals: bool | None = None
    currency: Name | None = None
    overlap: Literal["check", "add", "replace"] = "check"


class StockSettings(FeedSettings):
    """The `[stock]` settings, for loading stock counts."""

    source: Locations = ()
    meanings: dict[str, Literal["stock", "none", "unknown"]] = {}
    repeats: Literal["check", "add"] | None = None
    counted_today: bool = False


class TrendsSettings(Section):
    """The `[trends]` settings, for the trend tables and the report."""

    period: Literal["week", "month"] = "month"
    week_start: Annotated[Weekday, BeforeValidator(values.lower_case)] = "monday"
    calendar: Annotated[
        Literal["gregorian", "4-5-4"], BeforeValidator(values.normalise_calendar)
    ] = "gregorian"
    by: Literal["period", "season"] = "period"
    window: int = Field(default=12, ge=1, le=12)
    exchange_rates: dict[
        Annotated[str, AfterValidator(str.upper)],
        Annotated[float, Field(gt=0, allow_inf_nan=False)],
    ] = {}


class DownloadSettings(Section):
    """The `[downloads]` settings, for fetching photos and files from URLs."""

    allow_hosts: Annotated[tuple[str, ...], BeforeValidator(values.as_list)] = ()
    connections: int = Field(default=16, ge=1, le=512)
    retries: int = Field(default=3, ge=0, le=20)
    timeout: float = Field(default=60.0, gt=0, le=3600)
    refresh: bool = False
    s3_endpoint: Url | None = None
    s3_anonymous: bool = False


class Settings(Section):
    """All of dyelot's settings. Each nested section is one table of the TOML config file."""

    store: Location = Field(default="store", validate_default=True)
    workers: int = Field(default_factory=available_cores, ge=1, le=512)
    wait: float | None = Field(default=None, ge=0)
    timezone: Annotated[str, AfterValidator(values.validate_time_zone)] | None = None
    schedule: Annotated[str, AfterValidator(values.validate_cron)] | None = None
    mirror: Location | None = None
    cluster: Url | None = None
    downloads: DownloadSettings = DownloadSettings()
    palette: PaletteSettings = PaletteSettings()
    catalogue: CatalogueSettings = CatalogueSettings()
    calibrate: CalibrateSettings = CalibrateSettings()
    spectra: SpectraSettings = SpectraSettings()
    qc: QcSettings = QcSettings()
    sales: SalesSettings = SalesSettings()
    stock: StockSettings = StockSettings()
    trends: TrendsSettings = TrendsSettings()

    @model_validator(mode="after")
    def _refuse_store_at_wrong_provider(self) -> Self:
        """Raise if `s3_endpoint` suggests that the store is not at AWS, where it would be put."""
        has_endpoint = any(name.startswith("AWS_ENDPOINT_URL") for name in os.environ)
        if self.store.lower().startswith("s3:") and self.downloads.s3_endpoint and not has_endpoint:
            raise ValueError(
                "s3_endpoint applies only to sources and the mirror. For a store in a bucket, set "
                "the environment variable AWS_ENDPOINT_URL, which applies to all three"
            )
        return self

    def today(self) -> dt.date:
        """Return today's date in the shop's `timezone`, or in this machine's if that is not set."""
        return dt.datetime.now(ZoneInfo(self.timezone) if self.timezone else None).date()


def load_settings(file: PathLike | None = None) -> Settings:
    """Return the settings in a TOML config file, or the default settings if `file` is None.

    Raises `InputError` if the file cannot be read or has an invalid setting.
    """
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
    """Return the settings with which to run a Prefect flow.

    `settings` is used if given, and may be a dictionary, as a deployment passes it. Otherwise the
    file `config` is read. With neither, the result is the default settings.
    """
    if settings is None:
        return load_settings(None if config is None else as_path(config, "config"))
    if isinstance(settings, Mapping):
        return Settings.parse(settings)
    if not isinstance(settings, Settings):
        raise argument_error("settings", "a `dyelot.Settings`, as from `load_settings`", settings)
    return settings
