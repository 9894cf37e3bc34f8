"""The result of a neighbor search: index pairs with their distances, in coordinate format."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class NeighborPairs(NamedTuple):
    """Point `targets[i]` is at distance `distances[i]` from query `queries[i]`.

    All three arrays have shape (n_pairs,).
    """

    queries: np.ndarray
    targets: np.ndarray
    distances: np.ndarray

    def select_pairs(self, selection: np.ndarray) -> "NeighborPairs":
        """Return the pairs at `selection`, which is an index array or a boolean mask."""
        return NeighborPairs(*(array[selection] for array in self))

    def select_nearest(self, k: int) -> "NeighborPairs":
        """Return the `k` nearest pairs of each query, sorted by query, distance and target."""
        order = np.lexsort((self.targets, self.distances, self.queries))
        queries = self.queries[order]
        rank_within_query = np.arange(len(order)) - np.searchsorted(queries, queries)
        return self.select_pairs(order[rank_within_query < k])


def concatenate_pairs(chunks: Sequence[NeighborPairs]) -> NeighborPairs:
    """Concatenate the pairs of all `chunks`, in order."""
    return NeighborPairs(*map(np.concatenate, zip(*chunks, strict=True)))
