"""Exact Euclidean nearest-neighbor search, without a dense distance matrix.

The search has three stages, none of which discards a true neighbor:

1. The points are partitioned into blocks along their leading principal directions. A projection
   cannot increase a distance, so distant blocks are skipped by their bounding boxes.
2. A float32 matrix product with a proven error bound reduces the other blocks to a few candidates.
3. The candidates' distances are computed from coordinate differences in float64. Ties are broken
   by the lower index.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from wasserlearn._native.euclidean import compute_pair_distances
from wasserlearn._native.jit import jit_entry
from wasserlearn._native.parallel import get_blas_thread_count, thread_map
from wasserlearn.data.seeds import make_rng
from wasserlearn.errors import InputError
from wasserlearn.graphs.checks import check_features
from wasserlearn.graphs.pairs import NeighborPairs, concatenate_pairs

MAX_EDGES = 200_000_000

_PROJECTION_DIMENSION = 8
_PCA_SAMPLE_SIZE = 256
_POWER_ITERATION_COUNT = 2
_PROJECTION_RTOL = 1e-12  # bounds the rounding error of a projected distance

# High-dimensional points get larger blocks, because their matrix products are faster that way.
_BLOCK_SIZE = 128
_HIGH_DIMENSION_BLOCK_SIZE = 512
_HIGH_DIMENSION = 1000

# Matrix entries that are processed together, so that temporary arrays stay in the CPU cache.
_ROUNDING_CHUNK_SIZE = 2**16
_PROJECTION_CHUNK_SIZE = 2**18

_FLOAT32_ROUNDOFF = 2.0**-24
_MAX_SQUARED_NORM = 1e60  # a larger scaled query could overflow in float32
_UNDERFLOW_MARGIN = 1e-30  # added to squared norms; it covers underflow in float32
_MAX_SCALED_RADIUS = 1e150  # its square is finite
_MIN_PROGRESS_OPERATIONS = 10**12  # the brute-force multiplications above which a bar is shown

#: In a search of the indexed points among themselves, the product of blocks (a, b) is stored until
#: block b uses its transpose.
_ProductCache = dict[tuple[int, int], np.ndarray]


class _SearchParameters(NamedTuple):
    """What the query blocks of one call to `NeighborIndex.search_neighbors` share."""

    queries: np.ndarray
    k: int
    max_distance: float
    query_groups: np.ndarray
    target_groups: np.ndarray
    product_cache: _ProductCache | None  # None unless the queries are the indexed points


@jit_entry
def _filter_candidates(
    products: np.ndarray,
    query_squared_norms: np.ndarray,
    target_squared_norms: np.ndarray,
    query_groups: np.ndarray,
    target_groups: np.ndarray,
    relative_error: float,
    k: int,
    max_squared_distance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column indices of the pairs that may be among the `k` nearest.

    `products` has shape (n_queries, n_targets). The `query_*` arrays have shape (n_queries,), and
    the `target_*` arrays have shape (n_targets,). A squared distance lies in the interval
    (|x|² + |y|²) (1 ± relative_error) - 2 <x, y>. Pairs within one group are excluded. `k=0`
    selects all pairs that may be within `max_squared_distance`.

    Invariant: `upper_bounds` holds the query's `k` smallest upper bounds so far, in ascending
    order, and `threshold` is the last of them. A pair is discarded only if its lower bound exceeds
    `threshold`.
    """
    rows = np.empty(products.size, np.int32)
    columns = np.empty(products.size, np.int32)
    upper_bounds = np.empty(k)
    candidate_count = 0
    for i in range(len(products)):
        threshold = max_squared_distance
        upper_bounds[:] = threshold
        row_start = candidate_count
        for j in range(products.shape[1]):
            norm_sum = query_squared_norms[i] + target_squared_norms[j]
            if norm_sum * (1 - relative_error) - 2 * products[i, j] <= threshold:
                if target_groups[j] == query_groups[i]:
                    continue
                columns[candidate_count] = j
                candidate_count += 1
                upper_bound = norm_sum * (1 + relative_error) - 2 * products[i, j]
                if k and upper_bound < threshold:
                    rank = k - 1
                    while rank and upper_bounds[rank - 1] > upper_bound:
                        upper_bounds[rank] = upper_bounds[rank - 1]
                        rank -= 1
                    upper_bounds[rank] = upper_bound
                    threshold = upper_bounds[k - 1]

        # Filter this query's candidates again, in place, with its final threshold.
        row_stop = candidate_count
        candidate_count = row_start
        for j in columns[row_start:row_stop]:
            norm_sum = query_squared_norms[i] + target_squared_norms[j]
            if norm_sum * (1 - relative_error) - 2 * products[i, j] <= threshold:
                rows[candidate_count] = i
                columns[candidate_count] = j
                candidate_count += 1
    return rows[:candidate_count], columns[:candidate_count]


def _estimate_principal_directions(centered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return orthonormal columns near the leading principal directions, by subspace iteration."""
    dimension = centered.shape[1]
    directions = rng.normal(size=(dimension, min(dimension, _PROJECTION_DIMENSION)))
    for _ in range(_POWER_ITERATION_COUNT):
        directions = np.linalg.qr(centered.T @ (centered @ directions))[0]
    return directions


def _partition_into_blocks(projections: np.ndarray, block_size: int) -> list[np.ndarray]:
    """Return the indices in each leaf of a balanced k-d tree with leaves of up to `block_size`."""
    depth = max(0, int(np.ceil(np.log2(len(projections) / block_size))))
    blocks = [cKDTree(projections, leafsize=block_size // 4).indices.astype(np.int64)]
    for _ in range(depth):
        blocks = [half for block in blocks for half in np.split(block, [len(block) // 2])]
    return blocks


class NeighborIndex:
    """An index for exact k-nearest-neighbor and radius searches.

    Parameters
    ----------
    points : array-like of shape (n_points, n_features)
        The points to index. The attribute `points` holds them as float64.
    """

    def __init__(self, points: ArrayLike) -> None:
        self.points = check_features(points)
        point_count, dimension = self.points.shape
        rng = make_rng(0, "neighbours")
        subsample = self.points[rng.integers(point_count, size=_PCA_SAMPLE_SIZE)]
        self._center = subsample.mean(axis=0)
        self._scale = float(self.points.max() - self.points.min()) or 1.0
        self._directions = _estimate_principal_directions(
            (subsample - self._center) / self._scale, rng
        )
        self._projections = self._project_points(self.points)

        is_high_dimensional = dimension >= _HIGH_DIMENSION
        self._block_size = _HIGH_DIMENSION_BLOCK_SIZE if is_high_dimensional else _BLOCK_SIZE
        blocks = _partition_into_blocks(self._projections, self._block_size)
        offsets = [0, *accumulate(map(len, blocks))]
        self._order = np.concatenate(blocks)
        self._block_slices = [slice(start, stop) for start, stop in pairwise(offsets)]
        self._box_minima = np.minimum.reduceat(self._projections[self._order], offsets[:-1])
        self._box_maxima = np.maximum.reduceat(self._projections[self._order], offsets[:-1])

        # These two arrays are in block order: row i belongs to `points[_order[i]]`.
        self._rounded = np.empty((point_count, dimension), np.float32)
        self._squared_norms = np.empty(point_count)
        rows_per_chunk = 1 + _ROUNDING_CHUNK_SIZE // dimension
        for start in range(0, point_count, rows_per_chunk):
            chunk = slice(start, start + rows_per_chunk)
            self._rounded[chunk], self._squared_norms[chunk] = self._round_to_float32(
                self.points[self._order[chunk]]
            )

    def kneighbors(self, k: int) -> NeighborPairs:
        """Find the `k` nearest other points of each indexed point, nearest first."""
        point_indices = np.arange(len(self.points))
        return self.search_neighbors(self.points, k, groups=(point_indices, point_indices))

    def radius_neighbors(self, radius: float) -> NeighborPairs:
        """Find all ordered pairs of indexed points i != j that are closer than `radius`."""
        point_indices = np.arange(len(self.points))
        return self.search_neighbors(self.points, 0, radius, (point_indices, point_indices))

    def search_neighbors(
        self,
        queries: np.ndarray,
        k: int = 0,
        max_distance: float = np.inf,
        groups: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> NeighborPairs:
        """Find the indexed points that are nearest to each query.

        Parameters
        ----------
        queries : ndarray of shape (n_queries, n_features)
        k : int, default=0
            The maximum number of neighbors of each query. 0 means no maximum.
        max_distance : float, default=inf
            Only points strictly closer than this are returned.
        groups : tuple of integer arrays of shapes (n_queries,) and (n_points,), optional
            A query and a point with the same group label are never paired.

        Returns
        -------
        NeighborPairs
            Sorted by query and, if `k` is positive, then by distance and by target.
        """
        is_self_search = queries is self.points
        projections = self._projections if is_self_search else self._project_points(queries)
        groups = groups or (np.full(len(queries), -1), np.zeros(len(self.points), int))
        product_cache: _ProductCache | None = {} if is_self_search else None
        parameters = _SearchParameters(queries, k, max_distance, *groups, product_cache)
        query_blocks = _partition_into_blocks(projections, self._block_size)
        edge_count = 0

        def search_block(block_id: int) -> NeighborPairs:
            nonlocal edge_count
            query_indices = query_blocks[block_id]
            block_distances = self._bound_block_distances(projections[query_indices])
            pairs = _BlockSearch(self, parameters, block_id, query_indices).run(block_distances)
            edge_count += len(pairs.queries)
            if edge_count > MAX_EDGES:
                raise InputError(
                    f"The graph has over {MAX_EDGES:,} edges. Use a smaller k or epsilon."
                )
            return pairs

        is_large = len(queries) * self.points.size > _MIN_PROGRESS_OPERATIONS
        progress_label = "Nearest neighbors" if is_large else None
        block_ids = range(len(query_blocks))
        pairs = concatenate_pairs(
            thread_map(search_block, block_ids, get_blas_thread_count(), progress_label)
        )
        return pairs.select_pairs(np.argsort(pairs.queries, kind="stable"))

    def _project_points(self, points: np.ndarray) -> np.ndarray:
        chunks = np.array_split(points, 1 + points.size // _PROJECTION_CHUNK_SIZE)
        return np.concatenate([(chunk - self._center) @ self._directions for chunk in chunks])

    def _round_to_float32(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the centered and scaled points as float32, and their squared norms as float64."""
        scaled = points - self._center
        scaled /= self._scale
        squared_norms = np.einsum("ij,ij->i", scaled, scaled)
        # The error bound of such a query admits every target, so exact distances alone rank them.
        scaled[squared_norms > _MAX_SQUARED_NORM] = 0
        return scaled.astype(np.float32), squared_norms + _UNDERFLOW_MARGIN

    def _bound_block_distances(self, query_projections: np.ndarray) -> np.ndarray:
        """Return, for each indexed block, a lower bound on its distance to all of the queries."""
        query_minima = query_projections.min(axis=0)
        query_maxima = query_projections.max(axis=0)
        gaps = np.maximum(self._box_minima - query_maxima, query_minima - self._box_maxima)
        gaps = np.maximum(0, gaps)
        box_distances = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        absolute_error = _PROJECTION_RTOL * self._scale * np.sqrt(self.points.shape[1])
        return box_distances * (1 - _PROJECTION_RTOL) - absolute_error


class _BlockSearch:
    """The search for one block of queries, which visits the indexed blocks nearest first.

    In a self-search, the query block `block_id` is also the indexed block `block_id`.
    """

    def __init__(
        self,
        index: NeighborIndex,
        parameters: _SearchParameters,
        block_id: int,
        query_indices: np.ndarray,
    ) -> None:
        self.index = index
        self.parameters = parameters
        self.block_id = block_id
        self.query_indices = query_indices
        if parameters.queries is index.points:
            block_slice = index._block_slices[block_id]
            self.rounded = index._rounded[block_slice]
            self.squared_norms = index._squared_norms[block_slice]
        else:
            queries = parameters.queries[query_indices]
            self.rounded, self.squared_norms = index._round_to_float32(queries)
        # Inner products with the points of the blocks that were visited so far.
        self.products = np.empty((len(query_indices), 0), np.float32)

    def run(self, block_distances: np.ndarray) -> NeighborPairs:
        """Find the neighbors, given a lower bound on the distance to each indexed block."""
        k = self.parameters.k
        radius = self.parameters.max_distance
        block_order = np.argsort(block_distances).tolist()
        initial_block_count = 1
        if k:  # k candidates for each query in the nearest blocks bound the search radius
            initial_block_count = 3 + 2 * k // self.index._block_size
            rows, _, upper_bounds = self._find_candidates(block_order[:initial_block_count])
            if np.bincount(rows, minlength=len(self.query_indices)).min() >= k:
                radius = min(radius, upper_bounds.max())
        block_count = max(initial_block_count, int((block_distances <= radius).sum()))
        rows, targets, _ = self._find_candidates(block_order[:block_count])

        queries = self.query_indices[rows]
        distances = compute_pair_distances(
            self.parameters.queries, self.index.points, queries, targets
        )
        pairs = NeighborPairs(queries, targets, distances)
        pairs = pairs.select_pairs(distances < self.parameters.max_distance)
        return pairs.select_nearest(k) if k else pairs

    def _find_candidates(
        self, target_blocks: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each candidate's row in this block, its target, and an upper distance bound."""
        index = self.index
        parameters = self.parameters
        slices = [index._block_slices[block] for block in target_blocks]
        sorted_indices = np.concatenate([np.arange(block.start, block.stop) for block in slices])
        target_indices = index._order[sorted_indices]
        target_squared_norms = index._squared_norms[sorted_indices]
        self._extend_products(target_blocks, len(target_indices))

        # A float32 dot product has one rounding error per term. The other terms and the factor
        # cover the rounding of its inputs, and second-order errors.
        relative_error = (index.points.shape[1] + 8) * _FLOAT32_ROUNDOFF * 1.1
        scaled_radius = min(parameters.max_distance / index._scale, _MAX_SCALED_RADIUS)
        rows, columns = _filter_candidates(
            self.products,
            self.squared_norms,
            target_squared_norms,
            parameters.query_groups[self.query_indices],
            parameters.target_groups[target_indices],
            relative_error,
            parameters.k,
            scaled_radius**2,
        )
        norm_sums = self.squared_norms[rows] + target_squared_norms[columns]
        squared_bounds = norm_sums * (1 + relative_error) - 2 * self.products[rows, columns]
        upper_bounds = np.sqrt(squared_bounds) * index._scale
        return rows.astype(np.int64), target_indices[columns], upper_bounds

    def _extend_products(self, target_blocks: Sequence[int], target_count: int) -> None:
        """Extend `products` to `target_blocks`, which start with the blocks that it covers."""
        computed_count = self.products.shape[1]
        products = np.empty((len(self.query_indices), target_count), np.float32)
        products[:, :computed_count] = self.products
        start = 0
        for target_block in target_blocks:
            block_slice = self.index._block_slices[target_block]
            stop = start + block_slice.stop - block_slice.start
            if stop > computed_count:
                self._multiply_block(target_block, out=products[:, start:stop])
            start = stop
        self.products = products

    def _multiply_block(self, target_block: int, out: np.ndarray) -> None:
        """Write the queries' inner products with one indexed block, using the cache if possible."""
        cache = self.parameters.product_cache
        if cache and (target_block, self.block_id) in cache:
            out[:] = cache.pop((target_block, self.block_id)).T
            return
        targets = self.index._rounded[self.index._block_slices[target_block]]
        np.matmul(self.rounded, targets.T, out=out)
        if cache is None or target_block <= self.block_id:
            return
        if len(cache) * out.size < self.index.points.size:  # limits the cache to the data's size
            cache[self.block_id, target_block] = out.copy()
