"""The peers live apart, so that their needs never decide a version of ours."""

import subprocess
import venv
from pathlib import Path
from typing import Annotated

import typer

from bench.calling import Python

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_FOLDER = Path("build/peers")

PeerPython = Annotated[
    Path | None,
    typer.Option(help=f"A Python that has the peers. By default they are installed in {_FOLDER}."),
]


def peers(python: Path | None) -> Python:
    """The given Python, or that of an environment which is made anew when the pins change."""
    if python:
        return Python(python)
    python, installed = _FOLDER / "bin/python", _FOLDER / REQUIREMENTS.name
    if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        print(f"Installing the peers into {_FOLDER}", flush=True)
        venv.create(_FOLDER, clear=True, symlinks=True, with_pip=True)
        pins = ["--requirement", str(REQUIREMENTS), "--constraint", "constraints.txt"]
        pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, *pins], check=True)
        installed.write_text(REQUIREMENTS.read_text())
    return Python(python)
