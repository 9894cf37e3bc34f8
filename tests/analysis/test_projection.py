"""PCA and landmark MDS, against scikit-learn."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

from wasserlearn.analysis.projection import RobustPCA, compute_landmark_mds


def test_coordinates_match_pca_and_ratio_is_that_of_squared_distances(rng):
    features = rng.normal(size=(80, 50)) * np.geomspace(3, 0.1, 50)
    expected = PCA(2).fit(features).transform(features)

    pca = RobustPCA(features)
    mds = compute_landmark_mds(squareform(pdist(features)), np.arange(80))

    for coordinates, variance_ratio in ((pca.scores[:, :2], pca.map_variance_ratio), mds):
        assert np.allclose(np.abs(coordinates), np.abs(expected), atol=1e-6)
        expected_ratio = (pdist(coordinates) ** 2).sum() / (pdist(features) ** 2).sum()
        assert np.isclose(variance_ratio, expected_ratio)
