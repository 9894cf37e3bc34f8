"""The closed forms of `turning_gaussians`, against samples and finite differences."""

from dataclasses import replace

import numpy as np
import ot
import pytest


def test_sampled_parameters_follow_density(rng, family):
    theta = family.sample_parameters(20_000, rng)

    assert theta[:, 0].mean() == pytest.approx(7 / 12, abs=0.01)


def test_distance_matches_bures_distance_of_noncommuting_sample_covariances(rng, family):
    theta = family.sample_parameters(20_000, rng)[:2]
    first, second = (np.cov(cloud.T) for cloud in family.sample_clouds(theta, 400_000, rng))
    expected = ot.gaussian.bures_wasserstein_distance(theta[0], theta[1], first, second)

    assert family.distance(theta[0], theta[1]) == pytest.approx(expected, rel=3e-3)
    assert np.abs(first @ second - second @ first).max() > 1e-5


def test_closed_form_tensor_matches_finite_differences(rng, family):
    theta = family.sample_parameters(9, rng)
    expected = replace(family, tensor=None).compute_metric_tensor(theta)

    assert np.allclose(expected, family.compute_metric_tensor(theta), atol=1e-3)
