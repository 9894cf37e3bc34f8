"""Distance quantiles and farthest-point sampling, compared with NumPy and brute force."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from wasserlearn.descriptors.metric import compute_distance_quantiles, sample_farthest_points


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_distance_quantiles_match_numpy(seed):
    rng = np.random.default_rng(seed)
    distances = rng.random((3, 2000))
    weights = rng.dirichlet(np.ones(2000))

    features = compute_distance_quantiles(distances, weights, "distance")

    for name, values in features.items():
        level = int(name.removeprefix("distance to ").removesuffix("%")) / 100
        expected = np.quantile(distances, level, axis=1, weights=weights, method="inverted_cdf")
        assert np.allclose(values, expected, atol=0.01)


def test_each_sample_is_the_farthest_point_from_the_earlier_samples(rng):
    points = rng.normal(size=(200, 3))

    sample_indices, assignments = sample_farthest_points(points, 20)

    distances = cdist(points[sample_indices], points)
    farthest_indices = np.minimum.accumulate(distances).argmax(axis=1)
    assert (sample_indices[1:] == farthest_indices[:-1]).all()
    assert (assignments == distances.argmin(axis=0)).all()
