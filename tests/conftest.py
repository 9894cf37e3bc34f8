import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

# For the commands that tests start: idle threads spin, and the other worker needs that core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    """The directory of real data, if WASSERLEARN_DATA names one."""
    if not os.environ.get("WASSERLEARN_DATA"):
        pytest.skip("WASSERLEARN_DATA is not set")
    return Path(os.environ["WASSERLEARN_DATA"]).resolve()


def pytest_collection_modifyitems(items):
    """Start the workflow's tests first, so that other tests use the cores while these wait."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")
