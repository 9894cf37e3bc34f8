"""The types of cells, their neighborhoods in a tissue image, and how the types mix.

A cell's neighbors are its 10 nearest other cells, weighted by 1 - (d / r)^2, where d is a
neighbor's distance and r that of the next nearest cell. The weights depend only on ratios of
distances, so they are invariant to translation, rotation, reflection and the unit of length. They
vanish at r, so the order of equidistant cells, as on a pixel grid, has no effect. The points'
masses are not used.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.data.point_roles import MAX_TYPE_COUNT
from wasserlearn.errors import InputError, format_list, warn_user

#: With the decreasing weights, this is about the ring of cells that touch a cell.
_NEIGHBOR_COUNT = 10
#: Below this expected count, a ratio of counts is mostly noise.
_MIN_EXPECTED_COUNT = 5
_PSEUDOCOUNT = 0.5
_NEIGHBOR_CHUNK_SIZE = 2**19  # neighbors that are held in memory at a time


def get_type_names(clouds: Clouds, max_count: int | None = None) -> np.ndarray:
    """Return the sorted names of all types, or of the `max_count` most frequent."""
    counts = Counter([] if clouds.point_types is None else clouds.point_types.tolist())
    counts.pop("", None)
    by_frequency = sorted(counts, key=lambda name: (-counts[name], name))
    return np.array(sorted(by_frequency[:max_count]), object)


def fit_type_names(sample: Clouds) -> np.ndarray:
    """Return the types that a model distinguishes, and warn of missing or misspelled ones."""
    names = get_type_names(sample, MAX_TYPE_COUNT)
    if len(names) and (missing_fraction := np.mean(sample.point_types == "")):
        warn_user(
            f"{100 * missing_fraction:.2g}% of the points have no type, and are left out of the "
            "features of types."
        )
    spelling_counts = Counter(map(str.casefold, names))
    if similar_names := [name for name in names if spelling_counts[name.casefold()] > 1]:
        warn_user(f"Types {format_list(similar_names)} differ only in case, and are kept separate.")
    return names


def get_type_indices(types: np.ndarray, type_names: Sequence[str] | np.ndarray) -> np.ndarray:
    """Return the index in `type_names` of each of `types`; -1 for any other type."""
    indices = {name: index for index, name in enumerate(type_names)}
    return np.fromiter((indices.get(name, -1) for name in types.tolist()), int, len(types))


def encode_types(types: np.ndarray, type_names: Sequence[str] | np.ndarray) -> np.ndarray:
    """Return the `(n_points, n_types)` one-hot encoding; a row of zeros for any other type."""
    return (get_type_indices(types, type_names)[:, None] == np.arange(len(type_names))).astype(
        float
    )


def check_types(clouds: Clouds, type_names: np.ndarray) -> None:
    """Reject `clouds` if they have none of the fitted `type_names`, and warn of other types."""
    names = get_type_names(clouds)
    unknown_names = np.setdiff1d(names, type_names)
    if len(unknown_names) == len(names):
        raise InputError(
            f"The fitted points had the types {format_list(type_names)}, but these have "
            f"{format_list(names) or 'no types'}. Set `type_column` when reading them."
        )
    if len(unknown_names):
        warn_user(
            f"Type {format_list(unknown_names)} is not among the {len(type_names)} types of the "
            "model, so those points count as having no type."
        )


def _sum_over_neighbors(positions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Sum the `(m, k)` `values` over each cell's neighbors, with the module's weights."""
    tree = KDTree(positions)
    sums = np.empty(values.shape)
    for chunk in split_rows(len(positions), _NEIGHBOR_COUNT, _NEIGHBOR_CHUNK_SIZE):
        # The query also finds the cell itself, and pads a small image with infinite distances.
        distances, indices = tree.query(positions[chunk], _NEIGHBOR_COUNT + 2)
        radii = distances[:, -1:]
        is_neighbor = np.isfinite(distances) & (
            indices != np.arange(chunk.start, chunk.stop)[:, None]
        )
        ratios = np.divide(
            distances, radii, np.zeros(distances.shape), where=is_neighbor & (radii > 0)
        )
        weights = sparse.csr_array(
            (
                (1 - ratios**2)[is_neighbor],
                indices[is_neighbor],
                np.cumsum([0, *is_neighbor.sum(axis=1)]),
            ),
            (len(indices), len(positions)),
        )
        sums[chunk] = weights @ values
    return sums


def _iter_cloud_rows(clouds: Clouds) -> Iterator[slice]:
    return map(slice, clouds.offsets[:-1], clouds.offsets[1:])


def compute_neighborhood_means(clouds: Clouds, values: np.ndarray) -> np.ndarray:
    """Average the `(n_points, k)` `values` over each cell and its neighbors."""
    means = np.empty(values.shape)
    for rows in _iter_cloud_rows(clouds):
        own_values = np.column_stack([values[rows], np.ones(rows.stop - rows.start)])
        sums = own_values + _sum_over_neighbors(clouds.positions[rows], own_values)
        means[rows] = sums[:, :-1] / sums[:, -1:]
    return means


def compute_autocorrelations(clouds: Clouds) -> np.ndarray:
    """Return the `(n_clouds, d)` Moran's I of each coordinate; 0 if that is constant."""
    autocorrelations = np.zeros((len(clouds), clouds.dimension))
    for index, rows in enumerate(_iter_cloud_rows(clouds)):
        values = np.asarray(clouds.points[rows], float)
        deviations = values - values.mean(axis=0)
        sums = _sum_over_neighbors(
            clouds.positions[rows],
            np.column_stack([deviations, np.ones(len(values))]),
        )
        normalizers = sums[:, -1].sum() * deviations.var(axis=0)
        covariances = (deviations * sums[:, :-1]).sum(axis=0)
        is_varying = (np.ptp(values, axis=0) > 0) & (normalizers > 0)
        np.divide(covariances, normalizers, autocorrelations[index], where=is_varying)
    return autocorrelations


def compute_log_ratios(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return log(observed / expected), with a pseudocount that makes it 0 if both are 0."""
    return np.log((observed + _PSEUDOCOUNT) / (expected + _PSEUDOCOUNT))


def count_neighbor_pairs(
    clouds: Clouds, type_names: Sequence[str] | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Count the pairs of neighbors of each two types, and their mean under random labeling.

    Cells whose type is not in `type_names` are left out. Every cell counts once, whatever its mass.

    Returns
    -------
    observed, expected : ndarray of shape (n_clouds, n_types, n_types)
        Symmetric sums of neighbor weights. `expected` is the mean of `observed` over all
        permutations of the types among the cells of that cloud.
    """
    observed, expected = np.zeros((2, len(clouds), len(type_names), len(type_names)))
    for index, rows in enumerate(_iter_cloud_rows(clouds)):
        indicators = encode_types(clouds.point_types[rows], type_names)
        is_typed = indicators.any(axis=1)
        if is_typed.sum() < 2:
            continue
        indicators = indicators[is_typed]
        counts = indicators.T @ _sum_over_neighbors(clouds.positions[rows][is_typed], indicators)
        observed[index] = (counts + counts.T) / 2
        type_counts = indicators.sum(axis=0)
        pair_counts = np.outer(type_counts, type_counts) - np.diag(type_counts)
        expected[index] = counts.sum() * pair_counts / pair_counts.sum()
    return observed, expected


def compute_neighbor_enrichment(
    clouds: Clouds, type_names: Sequence[str] | np.ndarray
) -> np.ndarray:
    """Compute how much more often each two types are neighbors than if types were random.

    Parameters
    ----------
    clouds : Clouds
        With `point_types` and `positions`.
    type_names : sequence of n_types str
        Such as the result of `get_type_names`.

    Returns
    -------
    enrichment : ndarray of shape (n_clouds, n_types, n_types)
        The natural logarithm of observed over expected neighbor counts, each increased by 0.5.
        Symmetric, and positive if two types colocalize. NaN where fewer than 5 pairs are expected,
        such as for a type that the cloud lacks.

    Examples
    --------
    >>> row = np.column_stack([np.arange(200.0), np.zeros(200)])
    >>> clouds = Clouds([np.empty((200, 0))], types=[["a"] * 100 + ["b"] * 100], positions=[row])
    >>> np.sign(compute_neighbor_enrichment(clouds, ["a", "b", "c"])[0, 0])
    array([ 1., -1., nan])
    """
    observed, expected = count_neighbor_pairs(clouds, type_names)
    return np.where(expected >= _MIN_EXPECTED_COUNT, compute_log_ratios(observed, expected), np.nan)
