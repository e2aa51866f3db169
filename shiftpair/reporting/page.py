"""Fills the page of a kind."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from shiftpair.project import Result
from shiftpair_golden.model.input_format import InputFormat


def render_page(
    template: str, facts: Result, pictures: Mapping[str, Any], form: InputFormat | None = None
) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["n"] = "{:,.0f}".format
    templates.filters["pct"] = "{:.2f}".format
    templates.filters["g"] = "{:,.4g}".format
    return templates.get_template(template).render(**facts, pictures=pictures, input=form)
