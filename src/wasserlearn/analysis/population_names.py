"""Descriptions of populations by the markers that distinguish them from each other."""

from collections.abc import Sequence

import numpy as np

#: The lower, middle and upper level. A term of a description holds for 60% of the cells.
QUANTILE_LEVELS = (0.4, 0.5, 0.6)
_MAX_TERMS = 5


def describe_populations(
    quantiles: np.ndarray, scale: np.ndarray, marker_names: Sequence[str], high_count: int = 3
) -> list[str]:
    """Describe each population, given its `(n_populations, 3, d)` quantiles at `QUANTILE_LEVELS`.

    A marker's threshold is midway between the populations' extreme medians. A population is high or
    low if 60% of its cells are on that side, and another population is on the other side. Terms are
    added until they exclude every population that they can, and then until `high_count` are high.
    `scale` makes the markers comparable.
    """
    lower, medians, upper = quantiles.transpose(1, 0, 2)
    thresholds = (np.fmin.reduce(medians) + np.fmax.reduce(medians)) / 2
    signs = (lower > thresholds).astype(int) - (upper < thresholds)
    descriptions = []
    for population_signs, population_medians in zip(signs, medians, strict=True):
        excludes = signs * population_signs < 0
        distances = np.nansum(np.abs(population_medians - medians), axis=0) / scale
        candidates = np.lexsort((-distances, -population_signs))
        candidates = candidates[excludes[:, candidates].any(axis=0)]
        high_markers = candidates[population_signs[candidates] > 0]
        terms, remaining = set(high_markers[:1]), ~excludes[:, high_markers[:1]].any(axis=1)
        while len(terms) < _MAX_TERMS and (counts := excludes[remaining].sum(axis=0)).any():
            terms.add(marker := candidates[counts[candidates].argmax()])
            remaining &= ~excludes[:, marker]
        for marker in high_markers:
            if (population_signs[list(terms)] > 0).sum() < high_count:
                terms.add(marker)
        description = ", ".join(
            f"{marker_names[marker]} {'high' if population_signs[marker] > 0 else 'low'}"
            for marker in candidates
            if marker in terms
        )
        descriptions.append(description or "no distinctive marker")
    return descriptions
