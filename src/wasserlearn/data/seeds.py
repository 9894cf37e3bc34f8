"""Random number generators keyed by a seed and a purpose."""

import hashlib

import numpy as np

from wasserlearn.errors import InputError


def make_rng(seed: int, *key: object) -> np.random.Generator:
    """Return a generator that depends only on `seed` and `key`, so no draw shifts another.

    The key is hashed into the seed: editing a caller's key string changes its results.
    """
    digest = hashlib.sha256("\0".join(map(str, (seed, *key))).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16], "little"))


def resolve_seed(random_state: object) -> int:
    """Convert scikit-learn's `random_state` to a seed. None is 0, so defaults are reproducible."""
    if random_state is None:
        return 0
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4), "little")
    raise InputError(
        f"random_state={random_state!r} must be None, an integer or a NumPy random generator."
    )
