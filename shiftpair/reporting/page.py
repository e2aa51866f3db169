"""Fills the page of a kind."""

from collections.abc import Mapping
from typing import Any

from shiftpair.project import Result
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_hw.templates import templates_of


def render_page(
    template: str, facts: Result, pictures: Mapping[str, Any], form: InputFormat | None = None
) -> str:
    templates = templates_of(
        __package__, n="{:,.0f}".format, pct="{:.2f}".format, g="{:,.4g}".format
    )
    return templates.get_template(template).render(**facts, pictures=pictures, input=form)
