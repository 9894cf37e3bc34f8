"""Hashes that identify a sample by its features."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.data.seeds import make_rng


def hash_rows(matrices: Iterable[Any]) -> np.ndarray:
    """Return a 64-bit hash of each row of the horizontally concatenated `matrices`.

    Values are rounded to float32, so that rounding errors seldom matter. A matrix may be on disk.
    """
    hashes, rng = [], make_rng(0, "row hashes")
    for matrix in matrices:
        multipliers = rng.integers(2**64, size=matrix.shape[1], dtype=np.uint64)
        with np.errstate(over="ignore"):  # a value beyond float32 hashes as infinity
            chunks = (matrix[rows].astype(np.float32) for rows in split_rows(*matrix.shape))
            hashes.append(np.concatenate([chunk.view(np.uint32) @ multipliers for chunk in chunks]))
    return np.sum(hashes, axis=0)
