"""Fills the page of a kind."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from shiftpair.project import Result


def render_page(facts: Result, pictures: Mapping[str, Any]) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["n"] = "{:,.0f}".format
    templates.filters["pct"] = "{:.2f}".format
    template = templates.get_template(f"{facts['train']['kind']}.html")
    return template.render(**facts, pictures=pictures)
