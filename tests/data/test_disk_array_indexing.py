"""A `DiskArray` behaves like the array that it stores."""

import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from io_support import copy_to_disk

from wasserlearn.data.disk_arrays import concatenate_arrays


@given(seed=st.integers(0, 10**6), start=st.integers(-45, 45), stop=st.integers(-45, 45))
def test_indexing_and_pickling_match_numpy(seed, start, stop):
    rng = np.random.default_rng(seed)
    parts = [
        rng.random((rng.integers(1, 12), 3)).astype(dtype)
        for dtype in (np.float32, np.float64, np.float32)
    ]
    expected = np.concatenate(parts)

    disk_array = concatenate_arrays(list(map(copy_to_disk, parts)))

    for key in (slice(start, stop), slice(start, None, 3), rng.integers(len(expected), size=9)):
        assert np.array_equal(disk_array[key], expected[key])
        assert np.array_equal(disk_array[:, [2, 0]][key], expected[:, [2, 0]][key])
    assert np.array_equal(pickle.loads(pickle.dumps(disk_array)), expected)
