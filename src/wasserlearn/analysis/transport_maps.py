"""The mean transport map between conditions, which shows changes of state without clustering.

Each cloud is coupled optimally with a common set of anchors, and an anchor's image is the mean of
the points that it is coupled with. An arrow is the effect of a contrast on that image.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from wasserlearn._native.parallel import thread_map
from wasserlearn.analysis.linear_models import ContrastModel
from wasserlearn.analysis.population_stats import PopulationOptions
from wasserlearn.analysis.populations import Populations
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.seeds import make_rng
from wasserlearn.embedding.kmeans import assign_labels, fit_kmeans
from wasserlearn.transport.api import optimal_plan

_ANCHOR_COUNT = 100
_POINTS_PER_CLOUD = 2000
_POOLED_POINT_COUNT = 20_000
_BACKGROUND_POINT_COUNT = 4000


class TransportTables(NamedTuple):
    """The arrows, and a random sample of the points to draw them over."""

    arrows: pd.DataFrame
    points: pd.DataFrame


def compute_transport_tables(
    clouds: Clouds,
    order: np.ndarray,
    populations: Populations,
    models: Sequence[ContrastModel],
    options: PopulationOptions,
) -> TransportTables:
    """Compute each model's arrows. The anchors are fitted on the clouds at `order`."""
    sample = clouds.subsample_points(_POINTS_PER_CLOUD, options.seed, seed_by_name=False)
    sample = sample.with_points(options.transform_points(np.asarray(sample.points, float)))
    pooled, rng = sample[order], make_rng(options.seed, "transport anchors")
    weights = np.ones(len(pooled.points)) if pooled.weights is None else pooled.point_weights
    rows = rng.choice(len(weights), _POOLED_POINT_COUNT, p=weights / weights.sum())
    points, scale, origin = pooled.points[rows], populations.scale, pooled.points.mean(axis=0)
    types = None if pooled.point_types is None else pooled.point_types[rows]
    point_names = np.array(populations.names)[populations.assign_populations(points, types)]

    anchors = fit_kmeans((points - origin) / scale, _ANCHOR_COUNT, rng)
    labels = assign_labels((points - origin) / scale, anchors)
    composition = pd.crosstab(labels, point_names)
    anchors, masses = anchors[composition.index], composition.sum(axis=1).to_numpy() / len(rows)

    def map_anchors(index: int) -> np.ndarray:
        targets, target_weights = sample.get_weighted_points(index)
        plan = optimal_plan(anchors, (targets - origin) / scale, masses, target_weights)
        coupling = csr_array(
            (plan.masses, (plan.sources, plan.targets)), (len(anchors), len(targets))
        )
        return (coupling @ targets / masses[:, None]).ravel()

    images = np.array(thread_map(map_anchors, range(len(sample)), options.n_jobs))
    tables, markers = [], pd.Index(populations.marker_names)
    for model in models:
        name, indices, predictor = model.contrast
        slopes = model.fit(images, with_permutations=False).effects
        starts = images[indices].mean(axis=0) - slopes * (predictor.mean() - predictor.min())
        values = np.hstack(
            [part.reshape(anchors.shape) for part in (starts, slopes * np.ptp(predictor))]
        )
        columns = {
            "contrast": name,
            "population": composition.idxmax(axis=1).to_numpy(),
            "mass": masses,
        }
        coordinates = pd.DataFrame(values, columns=[*("start_" + markers), *("change_" + markers)])
        tables.append(pd.concat([pd.DataFrame(columns), coordinates], axis=1))
    background = pd.DataFrame(points, columns="value_" + markers)
    background.insert(0, "population", point_names)
    return TransportTables(
        pd.concat(tables, ignore_index=True), background[:_BACKGROUND_POINT_COUNT]
    )
