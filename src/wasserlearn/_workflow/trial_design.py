"""The study design by which a job without a fitted estimator draws its label sets."""

from collections.abc import Sequence

import pandas as pd

from wasserlearn.data.study_design import StudyDesign
from wasserlearn.io.store.arrays import load_versioned

_GROUPS_KEY = "design.groups"


def load_trial_design(items: pd.DataFrame, model_paths: Sequence[str]) -> StudyDesign:
    """Take the subjects from the study's model, which may infer them, or else from `items`."""
    if model_paths:
        return StudyDesign(load_versioned(model_paths[0], [_GROUPS_KEY])[1][_GROUPS_KEY])
    return StudyDesign(items.subject.to_numpy())
