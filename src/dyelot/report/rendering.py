"""Render a Jinja template, with its styles and scripts, as one HTML file that works offline."""

import base64
import json
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from dyelot.report.columns import Column, Row, truncate
from dyelot.report.report_tables import FAMILY_SWATCHES

_STYLE_SHEETS = ("page", "lab", "phone", "print")


def render(template: str, **content: Any) -> bytes:
    """Render a template as a self-contained HTML page in UTF-8, with `content` as its variables.

    Text from users is either escaped by Jinja or embedded as JSON, so it cannot inject markup.
    """
    content |= {"styles": _combined_css(), "modules": _script_urls()}
    # Each piece is encoded alone. One emoji would make a joined string four bytes a character.
    return b"".join(map(str.encode, _environment().get_template(template).generate(content)))


@cache
def _environment() -> Environment:
    """Return the Jinja environment, which keeps the templates that it has compiled."""
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"truncate_text": truncate, "escape_attribute": _escape_attribute}
    environment.globals |= {"family_swatches": FAMILY_SWATCHES, "sort_values": _sort_values}
    return environment


def plotly_script() -> str:
    """Return the source code of the Plotly JavaScript library, to embed in a page."""
    return files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")


def _escape_attribute(text: str) -> Markup:
    """Escape text for an HTML attribute, so that scripts read back exactly the same text.

    Carriage returns are escaped too, since an HTML parser would turn them into line feeds.
    """
    return escape(text).replace("\r", Markup("&#13;"))


def _sort_values(columns: list[Column], row: Row) -> str:
    """Return a row's unformatted values as JSON, by which a script can sort its table."""
    return json.dumps([row[column.name] for column in columns], default=str)


def _combined_css() -> str:
    """Return all the style sheets joined into one, in cascade order."""
    folder = files(__package__) / "styles"
    return "\n".join((folder / f"{name}.css").read_text("utf-8") for name in _STYLE_SHEETS)


def _script_urls() -> dict[str, str]:
    """Return the page's import map: each script's file name, with its code as a `data:` URL."""
    scripts = sorted((files(__package__) / "scripts").iterdir(), key=lambda script: script.name)
    return {
        script.name: f"data:text/javascript;base64,{base64.b64encode(script.read_bytes()).decode()}"
        for script in scripts
    }
