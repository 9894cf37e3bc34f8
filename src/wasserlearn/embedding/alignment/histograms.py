"""Histograms of the position and the orientation of a shape's surface.

The features are the square roots of the histograms, so their Euclidean distance is the Hellinger
distance.
"""

from typing import NamedTuple, Self

import numpy as np

from wasserlearn._native.jit import jit_entry
from wasserlearn.embedding.alignment.normals import estimate_normal_tensors

BINS_PER_AXIS = 8
#: The grid's half-width in RMS radii. A wider grid has empty bins, a narrower one clips points.
_GRID_RADIUS = 1.3
_BOX_PADDING = 0.02  # added to the bounding box's half-width, so that a flat shape stays flat
_CHUNK_SIZE = 128  # points whose bin weights fit in the L1 cache
_GAUSSIAN_FACTORS = np.exp(-2.0 * np.arange(BINS_PER_AXIS) ** 2)


@jit_entry
def _accumulate_histogram(bases: np.ndarray, channel_weights: np.ndarray) -> np.ndarray:
    """Sum each channel's weights over a grid, with separable Gaussian soft binning.

    Along an axis, a point's weight in bin i is proportional to `_GAUSSIAN_FACTORS[i] * base**i`,
    and sums to 1 over the bins. So each channel's total weight is preserved.

    Parameters
    ----------
    bases : ndarray of shape (d, n_points)
        `d` is 2 or 3.
    channel_weights : ndarray of shape (d, n_points)

    Returns
    -------
    sums : ndarray of shape (BINS_PER_AXIS ** (d - 1), BINS_PER_AXIS * d)
        In C order, the indices are: x bin, z bin (in 3-D), y bin, channel.
    """
    dimension, point_count = bases.shape
    z_bin_count = BINS_PER_AXIS ** (dimension - 2)
    bin_weights = np.full((3, BINS_PER_AXIS, _CHUNK_SIZE), 1.0)  # in 2-D, those of z stay 1
    xz_weights = np.zeros((BINS_PER_AXIS * z_bin_count, _CHUNK_SIZE))
    y_channel_weights = np.zeros((BINS_PER_AXIS * dimension, _CHUNK_SIZE))
    sums = np.zeros((len(xz_weights), len(y_channel_weights)))
    for start in range(0, point_count, _CHUNK_SIZE):
        chunk_size = min(_CHUNK_SIZE, point_count - start)
        for axis in range(dimension):
            chunk_bases = bases[axis, start:]
            normalizers = np.zeros(_CHUNK_SIZE)  # stay 0 beyond chunk_size, which masks the padding
            powers = np.ones(_CHUNK_SIZE)
            for i in range(BINS_PER_AXIS):
                for point in range(chunk_size):
                    weight = _GAUSSIAN_FACTORS[i] * powers[point]
                    bin_weights[axis, i, point] = weight
                    normalizers[point] += weight
                    powers[point] *= chunk_bases[point]
            for point in range(chunk_size):
                normalizers[point] = 1 / normalizers[point]
            for i in range(BINS_PER_AXIS):
                for point in range(_CHUNK_SIZE):
                    bin_weights[axis, i, point] *= normalizers[point]
        for i in range(BINS_PER_AXIS):
            for z_bin in range(z_bin_count):
                row = i * z_bin_count + z_bin
                for point in range(_CHUNK_SIZE):
                    xz_weights[row, point] = bin_weights[0, i, point] * bin_weights[2, z_bin, point]
            for channel in range(dimension):
                row = i * dimension + channel
                chunk_weights = channel_weights[channel, start:]
                for point in range(chunk_size):
                    y_channel_weights[row, point] = bin_weights[1, i, point] * chunk_weights[point]
        sums += xz_weights @ y_channel_weights.T
    return sums


def _compute_root_histogram(coordinates: np.ndarray, channel_weights: np.ndarray) -> np.ndarray:
    """Return the flattened square root of the histogram of `(d, n)` coordinates on [-1, 1]^d."""
    positions = (coordinates.clip(-1, 1) + 1) / 2 * (BINS_PER_AXIS - 1)
    # As a function of the bin i, exp(-2 (t - i)^2) is proportional to exp(-2 i^2) exp(4 t)^i.
    return np.sqrt(_accumulate_histogram(np.exp(4 * positions), channel_weights).clip(0)).ravel()


class OrientedCloud(NamedTuple):
    """A normalized shape with an estimate of its surface orientation at each point."""

    #: Of shape (m, d); centered, with unit RMS radius.
    points: np.ndarray
    #: Of shape (m,); they sum to 1.
    weights: np.ndarray
    #: Of shape (m, d, d); see `estimate_normal_tensors`.
    normal_tensors: np.ndarray

    @classmethod
    def from_points(cls, points: np.ndarray, weights: np.ndarray) -> Self:
        """Normalize a weighted 2-D or 3-D cloud, and estimate its normals."""
        weights = weights / weights.sum()
        points = points - weights @ points
        points /= np.sqrt(weights @ (points**2).sum(axis=1)) or 1
        return cls(points, weights, estimate_normal_tensors(points))

    def compute_histograms(self, frame: np.ndarray) -> np.ndarray:
        """Concatenate two root histograms along the rows of the orthogonal matrix `frame`.

        The first keeps the shape's aspect ratio, and the second scales it to its bounding box. Each
        has one channel for each axis u, in which a point with normal n has the weight <u, n>^2.
        """
        coordinates = frame @ self.points.T
        projectors = (frame[:, :, None] * frame[:, None]).reshape(len(frame), -1)
        channel_weights = projectors @ self.normal_tensors.reshape(len(self.points), -1).T
        channel_weights *= self.weights
        lower = coordinates.min(axis=1, keepdims=True)
        upper = coordinates.max(axis=1, keepdims=True)
        box_coordinates = (coordinates - (lower + upper) / 2) / ((upper - lower) / 2 + _BOX_PADDING)
        return np.append(
            _compute_root_histogram(coordinates / _GRID_RADIUS, channel_weights),
            _compute_root_histogram(box_coordinates, channel_weights),
        )


def get_column_permutation(signed_permutation: np.ndarray) -> np.ndarray:
    """Return the reordering of histograms that applies `signed_permutation` to their frame."""
    dimension = len(signed_permutation)
    axis_order = np.abs(signed_permutation).argmax(axis=1)
    flipped_axes = np.flatnonzero(signed_permutation.sum(axis=1) < 0)
    # The array's axes are the histogram, the d bins and the channel. Swapping the second and the
    # last bin axis converts between the stored order x, z, y and the order x, y, z.
    shape = (2, *[BINS_PER_AXIS] * dimension, dimension)
    indices = np.arange(np.prod(shape)).reshape(shape).swapaxes(2, dimension)
    indices = indices.transpose(0, *(1 + axis_order), dimension + 1)[..., axis_order]
    return np.flip(indices, tuple(1 + flipped_axes)).swapaxes(2, dimension).ravel()
