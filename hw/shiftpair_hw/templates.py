"""The one set-up of Jinja, for Verilog, C, Markdown and HTML."""

from collections.abc import Callable
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


@cache
def templates_of(package: str, **filters: Callable[..., Any]) -> Environment:
    """The templates in a package's folder `templates`. A name that is not defined is an error."""
    templates = Environment(
        loader=PackageLoader(package),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= filters
    return templates
