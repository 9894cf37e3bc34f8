"""Two classes that differ only in total mass. LOT normalizes mass and must fail; HK must not."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.seeds import make_rng
from wasserlearn.estimators.classifier import WassersteinClassifier
from wasserlearn.evaluation.learning_curves import hide_labels, run_trial
from wasserlearn.evaluation.methods import make_classifier_method
from wasserlearn.evaluation.trial_tables import summarize_trials


def _sample_clouds(
    labels: np.ndarray, mass_ratio: float, settings: Mapping[str, Any], rng: np.random.Generator
) -> Clouds:
    """Sample Gaussian clouds with log-normal masses, `mass_ratio` times larger in class 1."""
    shape = (len(labels), settings["points"])
    point_masses = mass_ratio**labels * rng.lognormal(0, settings["mass_spread"], len(labels))
    return Clouds(rng.normal(size=(*shape, 2)), np.broadcast_to(point_masses[:, None], shape))


def _run_trial(
    transport: str,
    mass_ratio: float,
    settings: Mapping[str, Any],
    rng: np.random.Generator,
    n_jobs: int,
) -> np.ndarray:
    """Classify a new data set by its transport embedding alone; return the confusion counts."""
    labels = np.arange(settings["clouds"]) % 2
    clouds = _sample_clouds(labels, mass_ratio, settings, rng)
    model = WassersteinClassifier(
        transport=transport, blocks=["transport"], learner="kernel", n_jobs=n_jobs
    )
    model.fit_unsupervised(clouds)
    method = make_classifier_method(model.features_, model.design_, 2, model.get_params())
    return run_trial(method, labels, hide_labels(labels, settings["label_rate"], rng))


def compute_mass_accuracy_table(
    settings: Mapping[str, Any], seed: int, n_jobs: int
) -> pd.DataFrame:
    """Compute the accuracy for each mass ratio and transport. Both transports get the same data."""
    records = []
    for mass_ratio, transport in product(sorted(settings["ratios"]), ("lot", "hk")):
        confusions = []
        for run in range(settings["runs"]):
            rng = make_rng(seed, "unequal mass", float(mass_ratio), run)
            confusions.append(_run_trial(transport, mass_ratio, settings, rng, n_jobs))
        metrics = summarize_trials(np.array(confusions))
        records.append({"transport": transport, "mass_ratio": mass_ratio, **metrics})
    return pd.DataFrame(records)
