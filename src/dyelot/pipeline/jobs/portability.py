"""Work out what a job needs from the machine that runs it, so that it can be deployed elsewhere."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dyelot.errors import InputError
from dyelot.io.urls import SECRET_PLACEHOLDER, has_written_secret, is_url
from dyelot.settings import Settings

_LOCATION_SETTINGS = (
    "store",
    "mirror",
    "cluster",
    "source",
    "corrections",
    "card",
    "image_base",
    "plot",
)


class Needs(NamedTuple):
    """What a job's settings rely on, apart from dyelot itself."""

    local_paths: dict[str, str]
    """The name of the setting that holds each path."""
    written_secrets: list[str]
    """The names of the settings whose URLs spell out a password or a token."""
    variables: list[str]
    secret_blocks: list[str]
    uses_s3: bool


def needs_of(settings: Settings) -> Needs:
    """Return the files and the secrets that a job's settings rely on."""
    locations = list(_locations(settings.model_dump()))
    placeholders = [found for _, text in locations for found in SECRET_PLACEHOLDER.finditer(text)]
    return Needs(
        local_paths={text: name for name, text in locations if not is_url(text)},
        written_secrets=[
            name for name, text in locations if is_url(text) and has_written_secret(text)
        ],
        variables=sorted({found["name"] for found in placeholders if not found["block"]}),
        secret_blocks=sorted({found["name"] for found in placeholders if found["block"]}),
        uses_s3=any(text.lower().startswith("s3:") for _, text in locations),
    )


def _locations(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the name and the value of every setting that is a path or a URL."""
    for name, value in section.items():
        if isinstance(value, dict) and not prefix:
            yield from _locations(value, f"{name}.")
        elif name in _LOCATION_SETTINGS and value:
            yield from (
                (prefix + name, text) for text in ([value] if isinstance(value, str) else value)
            )


def refuse_for_containers(needs: Needs, mounted_folders: Sequence[str]) -> None:
    """Raise unless a job can run in a container that has only these folders mounted."""
    absent = [
        f"{name} = {path!r}"
        for path, name in needs.local_paths.items()
        if not any(Path(path).is_relative_to(folder) for folder in mounted_folders)
    ]
    if absent:
        raise InputError(
            f"the job would not run, because a container starts without this machine's files: "
            f"{', '.join(absent)}. Keep the store in a bucket, as in s3://bucket/prefix, and give "
            "each source as a URL. A volume that the work pool mounts also works."
        )
    if needs.written_secrets:
        raise InputError(
            f"{needs.written_secrets[0]} seems to hold a password or a token, which the deployment "
            "would show to everyone who can see Prefect. In its place write ${NAME}, for a "
            "variable in the worker's environment, or ${secret:NAME}, for a Prefect Secret block."
        )


def describe_needs(needs: Needs, config: Path) -> list[str]:
    """Return a phrase for each thing that a job's workers must have."""
    paths = [*needs.local_paths, *([str(config.absolute())] if needs.written_secrets else [])]
    phrases = {
        f"these paths: {', '.join(paths)}": paths,
        f"these environment variables: {', '.join(needs.variables)}": needs.variables,
        "credentials for S3, and AWS_ENDPOINT_URL if the provider is not AWS": needs.uses_s3,
    }
    return [phrase for phrase, applies in phrases.items() if applies]


def as_parameter(settings: Settings) -> dict[str, Any]:
    """Return the settings that a config gives, as JSON values. The worker fills in the defaults."""
    given = settings.model_dump(exclude_unset=True) | {"store": settings.store}
    parameter: dict[str, Any] = json.loads(json.dumps(given))
    return parameter
