"""Synthetic cohorts of cells, with known types, a known change, and several study designs."""

from typing import Any, NamedTuple

import numpy as np

import wasserlearn as wl

MARKERS = ["CD3", "CD4", "CD8", "CD19", "CD56", "pS6"]
#: Each type's baseline proportion, and the markers that it expresses.
CELL_TYPES = {
    "CD4 T": (0.42, {"CD3", "CD4"}),
    "CD8 T": (0.26, {"CD3", "CD8"}),
    "B": (0.15, {"CD19"}),
    "NK": (0.12, {"CD56"}),
    "NKT": (0.05, {"CD3", "CD8", "CD56"}),
}
DESIGNS = ("pairs", "replicates", "batches", "covariate")
_EXPRESSED_LEVEL = 3.0
_CELL_STD = 0.45
#: The standard deviations, between samples, of a type's log abundance and of its marker levels.
_SAMPLE_STDS = np.array([0.25, *[0.1] * len(MARKERS)])


class Cohort(NamedTuple):
    """The arguments of `compare_groups`, and each cell's true type."""

    clouds: wl.Clouds
    y: np.ndarray
    design: dict[str, Any]
    types: np.ndarray


def draw_effects(rng: np.random.Generator, count: int) -> np.ndarray:
    """Draw `(count, n_types, 1 + n_markers)` changes of log abundance, and then of each marker."""
    return _SAMPLE_STDS * rng.normal(size=(count, len(CELL_TYPES), len(_SAMPLE_STDS)))


def sample_cells(
    rng: np.random.Generator, effects: np.ndarray, cell_count: int, has_positions: bool = False
) -> tuple[wl.Clouds, np.ndarray]:
    """Sample a cloud for each of `effects`. Returns the clouds and each cell's type index."""
    proportions = np.array([proportion for proportion, _ in CELL_TYPES.values()])
    is_expressed = np.array([[name in on for name in MARKERS] for _, on in CELL_TYPES.values()])
    points, types = [], []
    for effect in effects:
        weights = proportions * np.exp(effect[:, 0])
        types.append(rng.choice(len(weights), cell_count, p=weights / weights.sum()))
        centers = _EXPRESSED_LEVEL * is_expressed + effect[:, 1:]
        points.append(rng.normal(centers[types[-1]], _CELL_STD))
    positions = None
    if has_positions:  # a type's first marker effect also moves it along the x axis
        positions = [
            rng.normal(size=(cell_count, 2)) + np.outer(3 * effect[indices, 1], [1, 0])
            for effect, indices in zip(effects, types, strict=True)
        ]
    return wl.Clouds(points, feature_names=MARKERS, positions=positions), np.concatenate(types)


def make_changed_cohort(
    rng: np.random.Generator, type_name: str, fold: float, shift: float, cell_count: int = 500
) -> Cohort:
    """Return 12 controls, and 12 cases in which a type grows by `fold` and its pS6 by `shift`."""
    is_case = np.arange(24) % 2 == 1
    effects = draw_effects(rng, len(is_case))
    effects[is_case, list(CELL_TYPES).index(type_name)] += np.r_[np.log(fold), [0] * 5, shift]
    clouds, types = sample_cells(rng, effects, cell_count)
    return Cohort(clouds, np.where(is_case, "ill", "healthy"), {}, types)


def make_null_cohort(rng: np.random.Generator, design_name: str, cell_count: int = 100) -> Cohort:
    """Return 24 typed images that depend on a subject, batch or covariate, but not the label."""
    indices = np.arange(24)
    if design_name == "covariate":
        ages = np.linspace(20, 80, len(indices))
        y = ages + rng.normal(0, 10, len(indices)) > 50
        nuisance = (ages[:, None, None] - 50) / 10 * draw_effects(rng, 1)
        design = {"covariates": {"age": ages}}
    else:
        codes, y = {
            "pairs": (indices // 2, indices % 2),
            "replicates": (indices // 4, indices // 4 % 2),
            "batches": (indices // 12, (indices % 12 < 2) == (indices < 12)),
        }[design_name]
        nuisance = 3 * draw_effects(rng, codes.max() + 1)[codes]
        design = {"batches" if design_name == "batches" else "groups": codes}
    effects = nuisance + draw_effects(rng, len(indices))
    clouds, types = sample_cells(rng, effects, cell_count, has_positions=True)
    clouds.point_types = np.array(list(CELL_TYPES), object)[types]
    return Cohort(clouds, np.where(y, "ill", "healthy"), design, types)
