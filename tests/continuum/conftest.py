from dataclasses import replace

import pytest

import wasserlearn as wl


@pytest.fixture
def family():
    """A family with a curved geometry and a non-uniform density."""
    return replace(wl.turning_gaussians(0.2), density=lambda theta: 0.5 + theta[:, 0])
