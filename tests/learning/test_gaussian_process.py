import numpy as np
import pytest
from builders import keep_first_labels, make_shifted_clouds
from scipy.linalg import null_space
from scipy.optimize import minimize
from sklearn.metrics import balanced_accuracy_score

import wasserlearn as wl
from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.learning import gaussian_process
from wasserlearn.learning.kernels import MIN_GRAPH_KERNEL_SAMPLES
from wasserlearn.learning.marginal_likelihood import fit_kernel_weights, make_weight_prior

pytestmark = pytest.mark.filterwarnings("ignore:No path leads")


def test_kernel_weights_match_scipy_minimize(rng):
    blocks = rng.normal(size=(3, 80, 10)) / np.sqrt(10)
    grams = blocks @ blocks.transpose(0, 2, 1)
    targets = 3 * blocks[0] @ rng.normal(size=(10, 2)) + rng.normal(size=(80, 2)) + 5
    basis, prior = null_space(np.ones((1, 80))), make_weight_prior(2, [10])

    def compute_loss(log_weights):
        covariance = basis.T @ np.tensordot(np.exp(log_weights), grams, 1) @ basis + np.eye(79)
        contrasts = basis.T @ targets
        quadratic_form = np.vdot(contrasts, np.linalg.solve(covariance, contrasts))
        penalty = (log_weights - prior.mean) @ prior.precision @ (log_weights - prior.mean) / 2
        return np.linalg.slogdet(covariance)[1] + 79 * np.log(quadratic_form) + penalty

    weights = fit_kernel_weights(grams, targets, np.ones(80), 2, prior)

    assert np.allclose(np.log(weights), minimize(compute_loss, np.zeros(3)).x, atol=0.1)
    assert weights[0] > 5 * weights[1:].max()


def test_weighted_copies_give_the_kernel_weights_of_one_sample(rng):
    blocks = rng.normal(size=(2, 20, 5))
    grams, targets = blocks @ blocks.transpose(0, 2, 1), blocks[0, :, :1] + rng.normal(size=(20, 1))
    copy_counts, prior = rng.integers(1, 5, 20), make_weight_prior(1, [1])
    rows = np.repeat(np.arange(20), copy_counts)

    weights = fit_kernel_weights(
        grams[:, rows][:, :, rows], targets[rows], 1 / copy_counts[rows], 1, prior
    )

    assert np.allclose(weights, fit_kernel_weights(grams, targets, np.ones(20), 1, prior))


def test_held_out_scores_do_not_depend_on_the_held_out_labels(rng):
    y, fold = rng.integers(2, size=30), np.arange(6)
    model = wl.WassersteinClassifier().fit(make_shifted_clouds(rng, y), y, np.arange(30) // 2)
    is_held_out = np.arange(30) < 6

    scores, flipped_scores = (
        model.learner_.cross_validate(Classification.from_codes(codes, 2), [fold])[fold]
        for codes in (y, np.where(is_held_out, 1 - y, y))
    )

    assert np.array_equal(scores, flipped_scores)
    assert np.allclose(scores, model.relabel(np.where(is_held_out, -1, y)).scores_[fold], atol=1e-5)


def test_unlabeled_clouds_improve_accuracy_on_concentric_rings(rng):
    angles, y = rng.uniform(0, 2 * np.pi, 600), np.arange(600) % 2
    centers = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + y[:, None])
    clouds = centers[:, None] + 0.2 * rng.normal(size=(600, 10, 2))

    supervised = wl.WassersteinClassifier().fit(clouds[:10], y[:10]).score(clouds[10:], y[10:])
    model = wl.WassersteinClassifier().fit(clouds, keep_first_labels(y, 10))

    assert model.learner_name_ == "gaussian_process"
    assert (model.transduction_ == y).mean() > max(0.95, supervised + 0.1)


def test_replicates_do_not_lower_the_recall_of_a_rare_class(rng):
    y, recalls = (np.arange(30) < 7).astype(int), {1: [], 4: []}
    cases = make_shifted_clouds(rng, np.full(100, 1.5))
    for _ in range(5):
        centers = make_shifted_clouds(rng, 1.5 * y, point_count=1)
        for replicate_count, values in recalls.items():
            groups = np.repeat(np.arange(30), replicate_count)
            clouds = centers[groups] + rng.normal(size=(len(groups), 60, 3))
            values.append(wl.WassersteinClassifier().fit(clouds, y[groups], groups).predict(cases))

    assert np.mean(recalls[4]) > np.mean(recalls[1]) - 0.05 > 0.55


def test_graph_of_a_noisy_block_gets_no_weight(rng):
    # The histograms of "surface" are mostly sampling noise for Gaussian clouds.
    y = np.arange(160) % 2
    clouds = rng.normal(size=(160, 256, 3)) * (1 + 0.25 * np.eye(3)[y])[:, None]
    model = wl.WassersteinClassifier("sphere", pose="fixed").fit(clouds, y)

    transport_weight, surface_weight = model.learner_.kernel_weights_[-2:]

    assert list(model.features_.block_graphs) == ["transport", "surface"]
    assert surface_weight < 0.02 * transport_weight


def make_ring_study(rng, cloud_count):
    """Return clouds whose rare class is a ring around the other, in two of four dimensions."""
    y = (rng.random(cloud_count) < 0.2).astype(int)
    angles = rng.uniform(0, 2 * np.pi, cloud_count)
    centers = rng.normal(size=(cloud_count, 4)) / 2
    centers[:, :2] += 2 * y[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return centers[:, None] + 0.1 * rng.normal(size=(cloud_count, 3, 4)), y


@pytest.mark.parametrize(
    "limits",
    [
        {"_MAX_LIKELIHOOD_LABELS": 150},
        {"_MAX_LABELS_FOR_COLUMN_WEIGHTS": 150},
        {"_MAX_EXACT_LABELS": 150, "_MAX_LANDMARKS": 100},
        {"_LABELS_PER_LANDMARK": 2, "_MAX_EXACT_LABELS": 150, "_MAX_LANDMARKS": 100},
    ],
    ids=lambda limits: next(iter(limits)),
)
def test_balanced_accuracy_is_equal_on_both_sides_of_a_size_limit(
    rng, monkeypatch, tmp_path, limits
):
    clouds, y = make_ring_study(rng, 900)
    model = wl.WassersteinClassifier().fit(clouds, keep_first_labels(y, 300))
    expected = balanced_accuracy_score(y[300:], model.transduction_[300:])
    for name, value in limits.items():
        monkeypatch.setattr(gaussian_process, name, value)

    model.relabel(keep_first_labels(y, 300)).save(tmp_path / "model.npz")
    predictions = wl.WassersteinClassifier.load(tmp_path / "model.npz").predict(clouds[300:])

    assert expected > 0.88
    assert balanced_accuracy_score(y[300:], predictions) == pytest.approx(expected, abs=0.03)


def test_accuracy_is_equal_with_and_without_the_graph_kernel(rng):
    clouds, y = make_ring_study(rng, 900)
    sizes = MIN_GRAPH_KERNEL_SAMPLES - 1, MIN_GRAPH_KERNEL_SAMPLES

    accuracies = [
        wl.WassersteinClassifier().fit(clouds[:size], y[:size]).score(clouds[200:], y[200:])
        for size in sizes
    ]

    assert accuracies[0] == pytest.approx(accuracies[1], abs=0.04)


def test_scores_do_not_depend_on_row_order_beyond_the_subsample_sizes(rng):
    clouds, y = make_ring_study(rng, 2100)
    y, order = keep_first_labels(y, 320), rng.permutation(2100)

    model = wl.WassersteinClassifier().fit(clouds, y)
    reordered = wl.WassersteinClassifier().fit(clouds[order], y[order])

    assert np.allclose(reordered.scores_, model.scores_[order], atol=1e-3)
