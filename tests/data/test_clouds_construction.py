"""Validation of the arguments of `Clouds`, and its use with scikit-learn's splitters."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ragged_clouds import make_ragged_clouds
from sklearn.model_selection import train_test_split

import wasserlearn as wl


def test_train_test_split_preserves_weights_and_names(rng):
    clouds = make_ragged_clouds(rng, 8)
    for subset in train_test_split(clouds, random_state=0):
        for points, weights, name in zip(subset, subset.weights, subset.names, strict=True):
            assert_array_equal(points, clouds[int(name)])
            assert_array_equal(weights, clouds.weights[int(name)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": [[1, 1], [1, -1]], "names": ["a", "b"]}, "'b'.*negative"),
        ({"weights": [[1, 1], [0, 0]]}, "'1' are zero"),
        ({"weights": [[1, 1], [1]]}, "'1' has 2 points"),
        ({"names": ["a", "a"]}, "share the name 'a'"),
    ],
)
def test_invalid_weights_and_names_are_rejected(arguments, message):
    with pytest.raises(wl.InputError, match=message):
        wl.Clouds(np.ones((2, 2, 3)), **arguments)
