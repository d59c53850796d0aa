"""Make one offline file of a template, its styles and its scripts."""

import base64
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from dyelot.report.columns import clipped
from dyelot.report.source import FAMILY_INKS

_STYLES = ("page", "lab", "phone", "print")


def render(template: str, **content: Any) -> str:
    """Users' text passes through Jinja's escaping, or goes in as JSON."""
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"clipped": clipped, "exact": _exact}
    environment.globals["inks"] = FAMILY_INKS
    return environment.get_template(template).render(
        **content, styles=_styles(), modules=_modules()
    )


def plotly_script() -> str:
    return files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")


def _exact(text: str) -> Markup:
    """Escape an attribute that scripts compare. HTML would turn a carriage return into a feed."""
    return escape(text).replace("\r", Markup("&#13;"))


def _styles() -> str:
    folder = files(__package__) / "styles"
    return "\n".join((folder / f"{name}.css").read_text("utf-8") for name in _STYLES)


def _modules() -> dict[str, str]:
    """Return each script as a URL, by the name that the others import it under."""
    scripts = sorted((files(__package__) / "scripts").iterdir(), key=lambda script: script.name)
    return {
        script.name: f"data:text/javascript;base64,{base64.b64encode(script.read_bytes()).decode()}"
        for script in scripts
    }
