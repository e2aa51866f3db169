"""The manual's pages, and the code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    found = re.findall(r"```(\w*)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    return [code for marked, code in found if marked == language]


def commands(page):
    """The page's shell lines, but for `make` and installing, which CI does for itself."""
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line for line in lines if not re.match(r"make\b|.*\bpip install ", line)]
