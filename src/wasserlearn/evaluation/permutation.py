"""The permutation test of a learner's cross-validated performance."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from wasserlearn._native.parallel import make_progress_bar
from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.errors import InputError
from wasserlearn.learning.learner import Learner

#: The significance level of every verdict.
ALPHA = 0.05
DEFAULT_PERMUTATIONS = 99
#: The most labeled samples that a permutation test uses.
MAX_TESTED_SAMPLES = 1000
_FOLD_COUNT = 5
_SPLIT_COUNT = 5
_MIN_EXCEEDANCES = 10  # this many end the test early (Besag and Clifford, 1991)


class PermutationResult(NamedTuple):
    """A p-value, and the numbers of permutations and of samples that it took."""

    p_value: float
    permutation_count: int
    sample_count: int


def check_permutations(max_permutations: int) -> None:
    """Reject a number of permutations with which no result could be significant."""
    if not isinstance(max_permutations, int | np.integer) or (max_permutations + 1) * ALPHA < 1:
        raise InputError(
            f"permutations={max_permutations!r} must be at least 19, to reach p = {ALPHA}."
        )


def subsample_for_test(
    outcome: Outcome, design: StudyDesign, max_samples: int, seed: int
) -> Outcome:
    """Restrict the study to about `max_samples` labeled samples of whole groups."""
    strata = outcome.get_subsample_strata(design)
    indices = design.subsample_groups(strata, max_samples, make_rng(seed, "tested"))
    return outcome.select_samples(indices)


def run_permutation_test(
    learner: Learner, max_permutations: int, progress: bool = False
) -> PermutationResult:
    """Compare the fitted learner's cross-validated statistic with its values under permuted labels.

    Each permutation gets its own folds and fits, exactly as the observed labels do. The statistic
    is the minimum over several splits. So no lucky split decides, and the first split under the
    observed value settles a permutation.
    """
    outcome, seed = learner.outcome, learner.options.seed

    def iter_statistics(labels: Outcome) -> Iterator[float]:
        splits = learner.iter_cross_validations(labels, _FOLD_COUNT, "test folds")
        return map(labels.compute_statistic, islice(splits, _SPLIT_COUNT))

    permuter = learner.design.select_samples(outcome.labeled_indices).make_permuter(outcome.targets)
    rng = make_rng(seed, "permutations")
    observed, exceedance_count = min(iter_statistics(outcome)), 0
    max_exceedances = max(_MIN_EXCEEDANCES, int(2 * ALPHA * max_permutations))
    counts = range(1, max_permutations + 1)
    for permutation_count in make_progress_bar(counts, desc="Permutations", disable=not progress):
        permuted = outcome.permute_labels(permuter.sample_permutation(rng))
        exceedance_count += all(value >= observed - 1e-9 for value in iter_statistics(permuted))
        if exceedance_count == max_exceedances:
            return PermutationResult(
                exceedance_count / permutation_count, permutation_count, len(outcome)
            )
    return PermutationResult(
        (exceedance_count + 1) / (max_permutations + 1), max_permutations, len(outcome)
    )
