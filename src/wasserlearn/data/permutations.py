"""Permutations of labels that preserve the groups and batches of a study."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np


class _ConstantGroups(NamedTuple):
    """Exchangeable groups with one label each: all their samples, and each one's first and size."""

    samples: np.ndarray
    first_samples: np.ndarray
    sizes: np.ndarray


class BlockPermuter:
    """A sampler of restricted permutations. `StudyDesign.make_permuter` creates it.

    A group with a single label exchanges it with another group of the same batches. Groups with
    several labels, as in a paired design, exchange their label sets with groups of the same size
    and batches, and also permute them among their own samples within each batch. `sort_keys`
    orders the samples of one group and batch.
    """

    def __init__(
        self, targets: np.ndarray, groups: np.ndarray, batches: np.ndarray, sort_keys: np.ndarray
    ) -> None:
        order = np.lexsort((sort_keys, batches, groups))
        blocks = defaultdict(list)
        for samples in np.split(order, 1 + np.flatnonzero(np.diff(groups[order]))):
            is_mixed = bool((targets[samples] != targets[samples[0]]).any())
            pattern = batches[samples].tolist()
            blocks[is_mixed, *(pattern if is_mixed else sorted(set(pattern)))].append(samples)
        self._batches = batches
        self._constant_blocks: list[_ConstantGroups] = []
        self._mixed_blocks: list[np.ndarray] = []  # each of shape (n_groups, group_size)
        for (is_mixed, *_), members in blocks.items():
            if is_mixed:
                self._mixed_blocks.append(np.array(members))
                continue
            first_samples = np.array([samples[0] for samples in members])
            sizes = np.array([len(samples) for samples in members])
            self._constant_blocks.append(
                _ConstantGroups(np.concatenate(members), first_samples, sizes)
            )

    def sample_permutation(self, rng: np.random.Generator) -> np.ndarray:
        """Return, for each sample, the index of the sample whose label it receives."""
        sources = np.arange(len(self._batches))
        for samples, first_samples, sizes in self._constant_blocks:
            sources[samples] = np.repeat(rng.permutation(first_samples), sizes)
        for samples in self._mixed_blocks:
            permuted = rng.permutation(samples)
            order = np.argsort(self._batches[permuted] + rng.random(permuted.shape), axis=1)
            sources[samples] = np.take_along_axis(permuted, order, axis=1)
        return sources
