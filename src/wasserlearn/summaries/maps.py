"""The 2-D maps of a report, and the links between their items."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wasserlearn.analysis.maps import fit_map_observables
from wasserlearn.analysis.projection import RobustPCA, count_coincident_points
from wasserlearn.data.seeds import make_rng
from wasserlearn.graphs.neighbor_graph import NeighborGraph

MAX_DISPLAYED_ITEMS = 150_000  # a browser cannot draw more
_LISTED_NEIGHBOR_COUNT = 5
_MAX_POA_SAMPLES = 400
_POA_START_COUNT = 5


def select_displayed_indices(item_count: int) -> np.ndarray:
    """Return the sorted indices of the items that a page draws: all, or a fixed random subset."""
    return np.sort(make_rng(0, "shown").permutation(item_count)[:MAX_DISPLAYED_ITEMS])


class Projection(NamedTuple):
    """The 2-D coordinates of all items.

    Attributes
    ----------
    coordinates : ndarray of shape (n_items, 2)
    coincident_counts : int ndarray of shape (n_displayed,)
        The number of displayed items at the position of each displayed item.
    """

    coordinates: np.ndarray
    coincident_counts: np.ndarray


class CloudMap(NamedTuple):
    """The map of a set of clouds.

    Attributes
    ----------
    principal_components : Projection
    variance_ratio : float
        The fraction of the squared distances that `principal_components` explains.
    outlier_count : int
        The number of fitted clouds that were excluded from the PCA.
    observables : Projection or None
        The first two principal observables, if they are informative.
    neighbors : csr_array of shape (n_clouds, n_clouds), or None
        Each row's stored entries are the cloud's nearest neighbors, the nearest first.
    background : ndarray of shape (n_background, 2), or None
        In a map of new clouds, the coordinates of some of the fitted ones.
    """

    principal_components: Projection
    variance_ratio: float
    outlier_count: int
    observables: Projection | None = None
    neighbors: csr_array | None = None
    background: np.ndarray | None = None


def make_projection(coordinates: np.ndarray) -> Projection:
    """Attach the counts of coincident items to `(n_items, 2)` `coordinates`."""
    displayed = coordinates[select_displayed_indices(len(coordinates))]
    return Projection(coordinates, count_coincident_points(displayed))


def build_fitted_map(graph: NeighborGraph, pca: RobustPCA, seed: int) -> CloudMap:
    """Return the map of the clouds in `graph`, whose features `pca` was fitted on."""
    observables, is_informative = fit_map_observables(
        graph.features_, seed, _MAX_POA_SAMPLES, _POA_START_COUNT
    )
    return CloudMap(
        make_projection(pca.scores[:, :2]),
        pca.map_variance_ratio,
        int(pca.outlier_mask.sum()),
        make_projection(observables) if is_informative else None,
        _build_neighbor_matrix(graph),
    )


def get_observable_columns(cloud_map: CloudMap) -> dict[str, np.ndarray]:
    """Return the columns `PO1` and `PO2`, if the map has observables."""
    if cloud_map.observables is None:
        return {}
    return dict(zip(("PO1", "PO2"), cloud_map.observables.coordinates.T, strict=True))


def _build_neighbor_matrix(graph: NeighborGraph) -> csr_array:
    indices = graph.neighbor_indices_[:, :_LISTED_NEIGHBOR_COUNT]
    cloud_count, neighbor_count = indices.shape
    offsets = np.arange(cloud_count + 1) * neighbor_count
    return csr_array((np.ones(indices.size), indices.ravel(), offsets), (cloud_count, cloud_count))
