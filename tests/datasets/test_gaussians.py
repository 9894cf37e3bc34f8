"""The Gaussian clouds of the Laplace learning paper."""

import numpy as np
import pytest

from wasserlearn.datasets.gaussians import gaussian_clouds


def test_means_have_the_density_of_the_paper(rng):
    clouds, labels, means = gaussian_clouds(60_000, rng, points=2)

    density, _ = np.histogram(means[:, 0], [-10, -8, 0, 8, 10], density=True)
    assert np.allclose(density, [1 / 6, 1 / 48, 1 / 48, 1 / 6], rtol=0.03)
    assert (labels == (means[:, 0] >= 0)).all()
    assert (clouds - means[:, None]).std() == pytest.approx(1, abs=0.01)
