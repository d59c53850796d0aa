"""Deploy a job to the user's own Prefect server."""

import json
import re
from pathlib import Path
from typing import Any

from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from dyelot.errors import InputError
from dyelot.flows.job import job_flow
from dyelot.pipeline.jobs.dated_exports import job_kinds
from dyelot.pipeline.jobs.portability import (
    as_parameter,
    describe_needs,
    needs_of,
    refuse_for_containers,
)
from dyelot.pipeline.jobs.schedule import to_prefect_cron
from dyelot.settings import Settings
from dyelot.tasks.secret_blocks import read_secret_block


def has_server() -> bool:
    """Return whether the environment or the Prefect profile names a Prefect server."""
    return bool(get_current_settings().api.url)


def deploy_job(
    config: Path, settings: Settings, pool: str, name: str, image: str | None
) -> list[str]:
    """Create or update the Prefect deployment `name`, and return what its workers must have.

    Raises `InputError` for a deployment that could not run on the work pool. The deployment has no
    concurrency limit, because a crashed run would keep its slot. The store's lock already stops
    runs from overlapping.
    """
    job_kinds(settings)  # raises if the job has nothing to load
    with get_client(sync_client=True) as client:
        try:
            template = client.read_work_pool(pool).base_job_template
        except ObjectNotFound:
            raise InputError(
                f"the Prefect server has no work pool named {pool!r}. Create it with `prefect "
                "work-pool create`, or give an existing work pool with --pool."
            ) from None
    needs = needs_of(settings)
    _check_image(pool, template, image)
    if _image_variable(template) is not None:
        refuse_for_containers(needs, _mounted_folders(template))
    for block in needs.secret_blocks:
        read_secret_block(block)
    # A secret that is written in the config must not reach Prefect, so the worker reads the file.
    parameters = (
        {"config": str(config.absolute())}
        if needs.written_secrets
        else {"settings": as_parameter(settings)}
    )
    schedule = None
    if settings.schedule:
        cron, timezone, day_or = to_prefect_cron(settings.schedule, settings.timezone)
        schedule = Cron(cron, timezone=timezone, day_or=day_or)
    deployment: Any = job_flow.to_deployment(
        name,
        schedule=schedule,
        parameters=parameters,
        enforce_parameter_schema=False,
        job_variables={"image": image} if image else None,
        work_pool_name=pool,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    deployment.apply()
    return describe_needs(needs, config)


def _image_variable(template: dict[str, Any]) -> dict[str, Any] | None:
    """Return how a work pool's job template defines `image`, or None if it runs no containers."""
    variable: dict[str, Any] | None = (
        template.get("variables", {}).get("properties", {}).get("image")
    )
    return variable


def _check_image(pool: str, template: dict[str, Any], image: str | None) -> None:
    """Raise if a work pool needs an image that has dyelot and lacks one, or cannot take one."""
    variable = _image_variable(template)
    if variable is None and image:
        raise InputError(
            f"the work pool {pool!r} runs no containers, so it cannot use --image. Leave the "
            "option out, or choose a Docker or a Kubernetes pool."
        )
    if variable is not None and "prefecthq/prefect" in (
        image or variable.get("default") or "prefecthq/prefect"
    ):
        raise InputError(
            f"the work pool {pool!r} runs containers, and Prefect's own image has no dyelot. Build "
            "an image from dyelot's Dockerfile, and name it with --image."
        )


def _mounted_folders(template: Any) -> list[str]:
    """Return the folders at which a work pool's job template mounts volumes in its containers."""
    text = json.dumps(template.get("job_configuration", {}))
    volumes = template["variables"]["properties"].get("volumes", {}).get("default") or []
    in_docker = [
        volume.split(":")[1] for volume in volumes if isinstance(volume, str) and ":" in volume
    ]
    return in_docker + re.findall(r'"mountPath": "([^"]+)"', text)
