"""The leaf order of an approximate kd-tree."""

import numpy as np

from wasserlearn._native.interrupts import is_interrupted
from wasserlearn._native.jit import jit_entry

_AXIS_SAMPLE_SIZE = 24  # points from which a node's widest axis is estimated


@jit_entry
def compute_kd_order(points: np.ndarray, leaf_size: int) -> np.ndarray:
    """Return a permutation, (m,), that sorts `points`, (m, d), into the leaves of a kd-tree.

    Every aligned slice of `leaf_size * 2**k` indices is one node. The order affects only speed, so
    each node is split by a counting sort on its quantized widest coordinate.
    """
    point_count, dimension = points.shape
    order = np.arange(point_count)
    unsorted = np.empty(point_count, np.int64)
    bins = np.empty(point_count, np.uint32)
    bin_offsets = np.empty(point_count + 2, np.uint32)
    node_size = leaf_size
    while node_size < point_count:
        node_size *= 2
    while node_size > leaf_size and not is_interrupted():
        for start in range(0, point_count - node_size // 2, node_size):
            indices = order[start : start + node_size]

            split_axis = 0
            origin = extent = 0.0
            for axis in range(dimension):
                minimum, maximum = np.inf, -np.inf
                for i in range(0, len(indices), 1 + len(indices) // _AXIS_SAMPLE_SIZE):
                    coordinate = points[np.uint64(indices[np.uint64(i)]), axis]
                    minimum = min(minimum, coordinate)
                    maximum = max(maximum, coordinate)
                if maximum - minimum > extent:
                    split_axis = axis
                    origin = minimum
                    extent = maximum - minimum

            bins_per_unit = len(indices) / max(extent, 1e-300)
            bin_offsets[: len(indices) + 2] = 0
            for i in range(len(indices)):
                coordinate = points[np.uint64(indices[i]), np.uint64(split_axis)]
                unsorted[i] = indices[i]
                bins[i] = max(0.0, min((coordinate - origin) * bins_per_unit, len(indices)))
                bin_offsets[bins[i] + np.uint64(1)] += 1
            cumulative_count = 0
            for i in range(len(indices) + 1):
                cumulative_count += bin_offsets[i]
                bin_offsets[i] = cumulative_count
            for i in range(len(indices)):
                indices[bin_offsets[bins[i]]] = unsorted[i]
                bin_offsets[bins[i]] += 1
        node_size //= 2
    return order
