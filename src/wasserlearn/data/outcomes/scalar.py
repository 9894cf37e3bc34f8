"""What the outcomes with a single real score have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.data.study_design import StudyDesign


class ScalarOutcome(Outcome):
    """An outcome whose `targets` have one column."""

    @property
    def output_names(self) -> list[str]:
        return [self.default_name]

    def scatter_values(self, indices: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return the first column of `values` at `indices`, and NaN for all other samples."""
        scattered = np.full(self.sample_count, np.nan)
        scattered[indices] = values[:, 0]
        return scattered

    def get_fold_strata(self, design: StudyDesign) -> np.ndarray:
        """Return each group's mean target."""
        groups = design.group_indices
        return np.bincount(groups, self.targets[:, 0]) / np.bincount(groups)

    def get_score_strata(self, scores: np.ndarray, held_out_scores: np.ndarray) -> np.ndarray:
        return np.digitize(scores[:, 0], np.quantile(held_out_scores, [0.25, 0.5, 0.75]))

    def get_evaluable_mask(self, design: StudyDesign) -> np.ndarray:
        return np.full(len(self), design.group_count > 2)

    def map_to_simplex(self) -> tuple[np.ndarray, Callable[[np.ndarray, bool], np.ndarray]]:
        """Rescale the targets affinely, and append their complement to 1."""
        minimum = self.targets.min(axis=0)
        scale = np.maximum(np.ptp(self.targets, axis=0), 1e-300) * len(minimum)
        scaled = (self.targets - minimum) / scale
        simplex_targets = np.column_stack([scaled, 1 - scaled.sum(axis=1)])
        return simplex_targets, lambda scores, _: minimum + scale * scores[:, :-1]

    def predict_held_out(self, held_out_scores: np.ndarray) -> np.ndarray:
        return held_out_scores[:, 0]

    def get_held_out_column(self, indices: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.scatter_values(indices, scores)

    def describe_association(self, values: np.ndarray, correlations: np.ndarray) -> dict[str, Any]:
        return {"effect_size": correlations[0], "mean_share": values.mean()}
