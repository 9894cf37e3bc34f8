import numpy as np
from sklearn.linear_model import Ridge

from wasserlearn.learning.posterior import LowRankSystem, solve_posterior


def test_closed_form_held_out_estimates_match_refitted_ridge_regression(rng):
    features, targets = rng.normal(size=(12, 4)), rng.normal(size=(12, 2))
    weights, groups = rng.uniform(0.2, 1, 12), rng.integers(7, size=12)

    held_out = solve_posterior(features @ features.T, targets, weights, groups).held_out

    for group in set(groups):
        is_test = groups == group
        ridge = Ridge().fit(features[~is_test], targets[~is_test], weights[~is_test])
        assert np.allclose(held_out[is_test], ridge.predict(features[is_test]))


def test_low_rank_posterior_matches_ridge_regression_if_the_landmarks_span_the_features(rng):
    features, targets = 3 + rng.normal(size=(50, 4)), rng.normal(size=(50, 2))
    weights, gram = rng.uniform(0.2, 1, 50), features @ features[:6].T
    system = LowRankSystem(gram[:6], output_count=2)
    for chunk in (slice(20), slice(20, None)):
        system.add_samples(gram[chunk], targets[chunk], weights[chunk])

    posterior = system.solve_posterior()

    expected = Ridge().fit(features, targets, weights).predict(features)
    assert np.allclose(gram @ posterior.dual_coef + posterior.intercept, expected)
