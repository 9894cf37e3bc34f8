"""Batches of clouds that are one thread's task."""

from wasserlearn.data.clouds import Clouds

# An empirical model: a cloud of m points costs m**1.4, and a batch takes a fraction of a second.
_COST_EXPONENT = 1.4
_COST_PER_BATCH = 200_000


def split_into_batches(clouds: Clouds, start: int = 0, max_batch_size: int = 10**9) -> list[slice]:
    """Partition `clouds[start:]` into consecutive slices of at most `max_batch_size` clouds."""
    mean_point_count = len(clouds.points) / len(clouds)
    batch_size = int(_COST_PER_BATCH / mean_point_count**_COST_EXPONENT)
    batch_size = max(1, min(max_batch_size, batch_size))
    return [slice(first, first + batch_size) for first in range(start, len(clouds), batch_size)]
