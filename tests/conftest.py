import os
from collections import Counter

import numpy as np
import pytest
from hypothesis import settings

from shiftpair_golden.data.loading import load
from shiftpair_golden.data.request import Request

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_terminal_summary(terminalreporter):
    """Add up the counts of the shards of random designs, whichever workers ran them."""
    totals = Counter()
    for report in terminalreporter.getreports("passed"):
        totals.update(dict(report.user_properties).get("random designs", {}))
    if totals:
        counts = (f"{count:,} {name.replace('_', ' ')}" for name, count in totals.items())
        terminalreporter.write_line(f"Random designs that passed: {', '.join(counts)}")


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for all of xdist's workers, which is new in each session."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def _environment(shared_folder):
    os.environ["SHIFTPAIR_CACHE"] = str(shared_folder / "our cache")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def mnist():
    return load("digits", Request(targets_are="classes"), seed=0)
