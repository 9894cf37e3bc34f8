import numpy as np
import pytest

from wasserlearn.learning.sample_weights import (
    compute_intraclass_correlation,
    compute_sample_weights,
)


@pytest.mark.parametrize("expected", [0, 0.3, 0.9])
def test_intraclass_correlation_recovers_the_variance_fraction(rng, expected):
    groups = np.repeat(np.arange(300), rng.integers(1, 6, 300))
    rows = np.sqrt(expected) * rng.normal(size=(300, 10))[groups]
    rows += np.sqrt(1 - expected) * rng.normal(size=rows.shape)

    assert compute_intraclass_correlation(rows, groups) == pytest.approx(expected, abs=0.03)


def test_replicates_share_one_weight_and_pairs_keep_theirs():
    groups = np.array([0, 0, 0, 1, 2, 2])
    replicate_weights = compute_sample_weights(np.eye(3)[groups], groups, 1)
    pair_weights = compute_sample_weights(np.eye(2)[np.arange(6) % 2], np.arange(6) // 2, 1)

    assert np.allclose(np.bincount(groups, replicate_weights), 1)
    assert np.allclose(pair_weights, 1)
