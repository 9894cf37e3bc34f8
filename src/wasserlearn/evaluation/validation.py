"""The validation of a fitted model: held-out metrics, their significance, and confounders."""

import json

import numpy as np
from threadpoolctl import threadpool_limits

from wasserlearn.data.outcomes.base import Metrics, Outcome
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.evaluation.added_value import estimate_gain, run_added_value_test
from wasserlearn.evaluation.baselines import (
    compute_summary_metrics,
    score_covariates,
    score_mean_baseline,
)
from wasserlearn.evaluation.permutation import (
    MAX_TESTED_SAMPLES,
    check_permutations,
    run_permutation_test,
    subsample_for_test,
)
from wasserlearn.evaluation.verdict import decide_verdict
from wasserlearn.learning.covariate_model import CovariateModel
from wasserlearn.learning.feature_set import FeatureSet
from wasserlearn.learning.learner import Learner, LearnerOptions
from wasserlearn.learning.registry import fit_learner

_MIN_TESTED_SAMPLES = 60
#: Divided by the squared effect size, the sample size that puts it about 6 sigma above chance.
_SAMPLES_FOR_POWER = 50


def validate_learner(
    features: FeatureSet,
    options: LearnerOptions,
    outcome: Outcome,
    held_out_scores: np.ndarray,
    design: StudyDesign,
    point_counts: np.ndarray,
    coordinate_means: np.ndarray | None,
    max_permutations: int,
    progress: bool,
) -> Metrics:
    """Return the contents of validation.json, as plain JSON types.

    `held_out_scores` has a row for each labeled sample; `design`, `point_counts` and
    `coordinate_means` cover all samples.
    """
    check_permutations(max_permutations)
    labeled_design = design.select_samples(outcome.labeled_indices)
    evaluable = np.flatnonzero(outcome.get_evaluable_mask(labeled_design))
    if len(np.unique(outcome.targets[evaluable], axis=0)) < 2:
        validation: Metrics = {"verdict": "unsure", "p_value": None, "tested": 0, "doubt": None}
        validation |= {"confounders": [], "other_predictors": {}}
        validation["baseline"] = outcome.make_null_metrics("there are too few labels")
    else:
        tested_outcome = outcome.select_samples(evaluable)
        validation = _test_performance(
            features,
            options,
            tested_outcome,
            held_out_scores[evaluable],
            design,
            max_permutations,
            progress,
        )
        covariates = score_covariates(point_counts, tested_outcome, design, options.seed)
        validation |= {
            "confounders": [name for name, metrics in covariates.items() if metrics["predicts"]],
            "other_predictors": covariates,
            "baseline": score_mean_baseline(
                coordinate_means, features.covariates, tested_outcome, design, options.seed
            ),
        }
        validation = decide_verdict(validation, tested_outcome) | validation
    validation = outcome.format_validation(validation) | {
        "grouped_by": design.group_column or None,
        "batched_by": design.batch_column or None,
    }
    return json.loads(json.dumps(validation, default=lambda value: value.tolist()))


def _test_performance(
    features: FeatureSet,
    options: LearnerOptions,
    outcome: Outcome,
    held_out_scores: np.ndarray,
    design: StudyDesign,
    max_permutations: int,
    progress: bool,
) -> Metrics:
    labeled_design = design.select_samples(outcome.labeled_indices)
    metrics = outcome.compute_metrics(held_out_scores, labeled_design)
    if features.covariates.size:
        model = CovariateModel(features, design, options).fit(outcome)
        test = run_added_value_test(model, max_permutations)
        metrics |= _compare_with_covariates(model, held_out_scores, test.p_value)
    else:
        sample_size = _choose_test_size(outcome, metrics[f"{outcome.statistic_name}_interval"][0])
        tested_outcome = subsample_for_test(outcome, labeled_design, sample_size, options.seed)
        with threadpool_limits(1):  # BLAS threads slow down such small products
            learner = fit_learner(features, design, tested_outcome, options)
            test = run_permutation_test(learner, max_permutations, progress)
        no_covariates = features.covariates[outcome.labeled_indices]
        metrics |= outcome.compute_adjusted_metrics(held_out_scores, no_covariates, labeled_design)
    metrics |= {
        "p_value": test.p_value,
        "permutations": test.permutation_count,
        "permuted_clouds": test.sample_count,
    }
    if len(np.unique(labeled_design.batches)) > 1:
        metrics |= _cross_validate_by_batch(fit_learner(features, design, outcome, options))
    return metrics | {"tested": len(outcome), "subjects": labeled_design.group_count}


def _compare_with_covariates(
    model: CovariateModel, held_out_scores: np.ndarray, p_value: float
) -> Metrics:
    """Cross-validate the covariates alone and the clouds alone, in the full model's folds."""
    outcome, covariates, options = model.outcome, model.features.covariates, model.options
    design = model.design.select_samples(outcome.labeled_indices)
    unadjusted = model.features.with_covariates(covariates[:, :0])
    cloud_scores = fit_learner(unadjusted, model.design, outcome, options).score_held_out()
    covariate_scores = model.score_held_out()
    gain = estimate_gain(held_out_scores, covariate_scores, outcome, design, options.seed)
    return {
        "covariates_only": compute_summary_metrics(covariate_scores, outcome, design),
        "clouds_only": compute_summary_metrics(cloud_scores, outcome, design),
        "added_value": gain | {"p_value": p_value},
    } | outcome.compute_adjusted_metrics(cloud_scores, covariates[outcome.labeled_indices], design)


def _choose_test_size(outcome: Outcome, statistic_lower_bound: float) -> int:
    """Return how many samples the permutation test needs: few for a large effect.

    A large effect does not arise by chance, so the test keeps its level.
    """
    effect_size = max(outcome.compute_effect_size(statistic_lower_bound), 1e-3)
    output_count = max(outcome.targets.shape[1], 2)
    null_std = output_count / (output_count - 1) / 2  # a mean of many AUCs varies half as much
    size = _SAMPLES_FOR_POWER * (null_std / effect_size) ** 2
    size = int(np.clip(size, _MIN_TESTED_SAMPLES, MAX_TESTED_SAMPLES))
    return max(size, 3 * outcome.targets.shape[1])


def _cross_validate_by_batch(learner: Learner) -> Metrics:
    """Return the metrics of leave-one-batch-out scores, overall and for each batch.

    A batch is not scored if its subjects or its classes occur nowhere else.
    """
    outcome = learner.outcome
    design = learner.design.select_samples(outcome.labeled_indices)
    scores, is_scored = np.zeros(outcome.targets.shape), np.zeros(len(outcome), bool)
    for test_indices, excluded_indices in design.split_by_batch():
        training = outcome.select_samples(np.delete(np.arange(len(outcome)), excluded_indices))
        if len(np.unique(training.targets, axis=0)) > 1 and training.can_predict(
            outcome.select_samples(test_indices)
        ):
            scores[test_indices] = learner.cross_validate(outcome, [excluded_indices])[test_indices]
            is_scored[test_indices] = True
    by_batch = {}
    for batch in np.unique(design.batches[is_scored]):
        indices = np.flatnonzero(design.batches == batch)
        batch_metrics = outcome.select_samples(indices).compute_batch_metrics(scores[indices])
        by_batch[str(design.batch_names[batch])] = {"tested": len(indices), **batch_metrics}
    indices = np.flatnonzero(is_scored)
    if len(np.unique(outcome.targets[indices], axis=0)) < 2:
        overall = outcome.make_null_metrics(
            "too few labels remain without a batch and the other samples of its subjects"
        )
    else:
        overall = compute_summary_metrics(
            scores[indices], outcome.select_samples(indices), design.select_samples(indices)
        )
    return {"batches_left_out": overall, "by_batch": by_batch}
