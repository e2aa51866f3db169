import json
import shutil

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from shiftpair.cli.app import app
from tests.support.files import grey, idx_bytes
from tests.support.tables import pumps


def invoke(*arguments, status=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.output


@pytest.fixture(scope="session")
def cli():
    return invoke


@pytest.fixture(scope="session")
def images(tmp_path_factory, mnist):
    path = tmp_path_factory.mktemp("data") / "<b>my digits.idx"
    path.write_bytes(idx_bytes(grey(mnist.train[:1200])))
    return path


@pytest.fixture(scope="session")
def _built(shared_folder, images):
    """The first worker that needs it builds it."""
    folder, result = shared_folder / "first place", shared_folder / "built.json"
    options = ["--epochs", 30, "--lanes", 24, "--name", "reader", "--sim", "verilator"]
    with FileLock(shared_folder / "built.lock"):
        if not result.exists():
            made = invoke("build", "kl", images, "-o", folder, *options, "--json")
            result.write_text(json.dumps(made))
    return folder, json.loads(result.read_text())


@pytest.fixture
def built(_built):
    return _built[1]


@pytest.fixture
def project(_built, tmp_path):
    """A copy of a built project, which shows too that a project can be moved."""
    return shutil.copytree(_built[0], tmp_path / "my [project]")


@pytest.fixture(scope="session")
def small_table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "my pumps.csv"
    pumps(60).drop(columns="wear").to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def _small(tmp_path_factory, small_table):
    folder = tmp_path_factory.mktemp("small")
    options = "--target strain --hidden 3 --epochs 40 --name reader --lanes 2 --until verilog"
    invoke("build", "ordinal", small_table, "-o", folder, *options.split())
    return folder


@pytest.fixture
def small(_small, tmp_path):
    """A copy of a project that is quick to work on. It has its Verilog, and is not verified."""
    return shutil.copytree(_small, tmp_path / "my [small] project")
