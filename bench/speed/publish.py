"""Copies the last figures of `make bench` into a page, over the tables with the same titles."""

import re
from pathlib import Path
from typing import Annotated

import typer

from bench.speed.findings import BY_PART, targets_table
from bench.speed.setting import FIGURES


def main(page: Annotated[Path, typer.Argument()] = Path("docs/results.md")) -> None:
    parts, text = BY_PART.validate_json(FIGURES.read_bytes()).values(), page.read_text()
    for table in [targets_table(parts), *(table for part in parts for table in part.tables)]:
        old = re.search(rf"^{re.escape(table.header)}(\n\|.*)*", text, flags=re.MULTILINE)
        if not old:
            raise SystemExit(f"{page} has no table that starts with {table.header}")
        text = text[: old.start()] + table.markdown() + text[old.end() :]
    page.write_text(text)


if __name__ == "__main__":
    typer.run(main)
