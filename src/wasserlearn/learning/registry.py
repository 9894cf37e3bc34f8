"""The learners by name, and the default choice among them."""

from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.errors import InputError
from wasserlearn.learning.feature_set import FeatureSet
from wasserlearn.learning.gaussian_process import GaussianProcess
from wasserlearn.learning.graph_learners.propagation import (
    BalancedLaplaceLearner,
    LaplaceLearner,
    PoissonLearner,
)
from wasserlearn.learning.kernel_ridge import KernelRidge
from wasserlearn.learning.kernels import MIN_GRAPH_KERNEL_SAMPLES
from wasserlearn.learning.learner import Learner, LearnerOptions

LEARNERS: dict[str, type[Learner]] = {
    "gaussian_process": GaussianProcess,
    "balanced_laplace": BalancedLaplaceLearner,
    "kernel": KernelRidge,
    "laplace": LaplaceLearner,
    "poisson": PoissonLearner,
}


def resolve_learner_name(features: FeatureSet, outcome: Outcome, requested: str) -> str:
    """Validate the parameter `learner`, and replace "auto" by a key of `LEARNERS`."""
    if requested not in ("auto", *LEARNERS):
        raise InputError(f"learner={requested!r} is not one of {('auto', *LEARNERS)}.")
    has_covariates = features.covariates.size > 0
    if requested != "auto":
        if has_covariates and not LEARNERS[requested].supports_covariates:
            raise InputError(
                f"learner={requested!r} takes no `covariates`. Use the default learner."
            )
        return requested
    if not (outcome.informs_kernel_weights or has_covariates):  # only the graph can generalize
        return "kernel" if len(features) >= MIN_GRAPH_KERNEL_SAMPLES else "laplace"
    return "gaussian_process"


def fit_learner(
    features: FeatureSet, design: StudyDesign, outcome: Outcome, options: LearnerOptions
) -> Learner:
    """Fit the learner that `options` select."""
    name = resolve_learner_name(features, outcome, options.name)
    return LEARNERS[name](features, design, options).fit(outcome)
