"""The dependence structure of a study's samples, and every split or resampling that respects it."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wasserlearn.data.codes import encode_groups, encode_rare_levels, get_missing_mask
from wasserlearn.data.column_roles import (
    find_batch_column,
    find_subject_column,
)
from wasserlearn.data.columns import resolve_column
from wasserlearn.data.permutations import BlockPermuter
from wasserlearn.data.state import Stateful
from wasserlearn.errors import InputError, format_list

#: The value of `groups` which declares that every sample is its own subject.
NO_GROUPS = "none"
_MIN_SUBSAMPLED_GROUPS = 40  # however many samples each group has
_MAX_BATCH_FOLDS = 20


class StudyDesign(Stateful):
    """The subject, batch and covariates of each sample.

    Samples of one group (a subject) are dependent, so no split separates them and no resampling
    counts them twice. Labels are exchangeable only within a batch.

    Parameters
    ----------
    groups : int ndarray of shape (n_samples,)
    batches : int ndarray of shape (n_samples,), optional
        One batch by default.
    covariates : mapping from str to str ndarray of shape (n_samples,), optional
        Variables that could confound the outcome. They may identify a subject, so are never stored.

    Attributes
    ----------
    content_ids : int ndarray of shape (n_samples,)
        The rank of each sample's content hash, equal for exact copies. Random draws follow this
        order, so they do not depend on the order or the names of the samples.
    group_column, batch_column : str
        Where the groups and the batches came from; empty if the study has none.
    groups_are_resolved : bool
        False while an unrecognized column could still name the subjects.
    is_group_missing : bool ndarray of shape (n_samples,)
        Whether the sample's cell in the group column is empty.
    batch_names : str ndarray of shape (n_batches,)
    """

    state_keys = (
        "groups",
        "batches",
        "content_ids",
        "group_column",
        "groups_are_resolved",
        "is_group_missing",
        "batch_column",
        "batch_names",
    )

    def __init__(
        self,
        groups: np.ndarray,
        batches: np.ndarray | None = None,
        covariates: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.groups = groups
        self.batches = np.zeros(len(groups), int) if batches is None else batches
        self.covariates = dict(covariates or {})
        self.content_ids = np.arange(len(groups))
        self.group_column = self.batch_column = ""
        self.groups_are_resolved = False
        self.is_group_missing = np.zeros(len(groups), bool)
        self.batch_names = np.arange(self.batches.max(initial=0) + 1).astype(str)

    @classmethod
    def make_independent(cls, sample_count: int) -> Self:
        """Return the design in which each sample is its own group."""
        return cls(np.arange(sample_count))

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @property
    def content_order(self) -> np.ndarray:
        """The sample indices, sorted by content."""
        return np.argsort(self.content_ids, kind="stable")

    def _renumber_by_content(self, codes: np.ndarray) -> np.ndarray:
        order, renumbered = self.content_order, np.empty(len(self), int)
        renumbered[order] = pd.factorize(codes[order])[0]
        return renumbered

    @property
    def group_indices(self) -> np.ndarray:
        """The groups, numbered from 0 in the order of their contents."""
        return self._renumber_by_content(self.groups)

    @property
    def batch_indices(self) -> np.ndarray:
        """The batches, numbered from 0 in the order of their contents."""
        return self._renumber_by_content(self.batches)

    @property
    def adjusted_names(self) -> list[str]:
        """The names of the batch column, if any, and of the covariates."""
        return [*filter(None, [self.batch_column]), *self.covariates]

    def select_samples(self, indices: np.ndarray) -> Self:
        """Return the design of the samples at `indices`."""
        design = copy.copy(self)
        for name in ("groups", "batches", "content_ids", "is_group_missing"):
            setattr(design, name, getattr(self, name)[indices])
        design.covariates = {name: values[indices] for name, values in self.covariates.items()}
        return design

    def without_batches(self) -> Self:
        """Return the design with all samples in one batch."""
        design = copy.copy(self)
        design.batches, design.batch_column = np.zeros(len(self), int), ""
        design.batch_names = np.array(["0"])
        return design

    def without_column(self, name: str) -> Self:
        """Return the design without the batches or the covariate from the column `name`."""
        design = self.without_batches() if name and name == self.batch_column else copy.copy(self)
        design.covariates = {key: values for key, values in self.covariates.items() if key != name}
        return design

    def with_covariates(self, covariates: Mapping[str, np.ndarray]) -> Self:
        """Return a copy with these covariates."""
        design = copy.copy(self)
        design.covariates = dict(covariates)
        return design

    def check_groups_are_given(self, indices: np.ndarray, names: Sequence[str]) -> None:
        """Raise `InputError` if a sample at `indices` has no subject: it could be a replicate."""
        if len(missing := indices[self.is_group_missing[indices]]):
            raise make_missing_subject_error(self.group_column, [names[index] for index in missing])

    def split_groups(
        self, group_strata: np.ndarray, fold_count: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """Return the sample indices of at most `fold_count` folds of whole groups.

        The groups are sorted by `group_strata`, with random ties, and assigned to the folds in
        turn, so that every fold has a similar distribution of strata.
        """
        group_count = len(group_strata)
        order = rng.permutation(group_count)
        order = order[np.argsort(group_strata[order], kind="stable")]
        group_folds = np.empty(group_count, int)
        group_folds[order] = np.arange(group_count) % fold_count
        sample_folds = group_folds[self.group_indices]
        return [np.flatnonzero(sample_folds == i) for i in range(min(fold_count, group_count))]

    def split_by_batch(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each leave-one-batch-out fold's test indices, and those excluded from training.

        The excluded samples are those of every group that occurs in the test batch.
        """
        folds = self.batch_indices % _MAX_BATCH_FOLDS
        for fold in range(folds.max() + 1):
            test_indices = np.flatnonzero(folds == fold)
            yield test_indices, np.flatnonzero(np.isin(self.groups, self.groups[test_indices]))

    def make_permuter(self, targets: np.ndarray) -> BlockPermuter:
        """Return a sampler of the permutations of `targets` that the null hypothesis allows."""
        return BlockPermuter(targets, self.group_indices, self.batch_indices, self.content_ids)

    def sample_sign_flips(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return `(count, n_samples)` random signs, equal within each group."""
        return rng.choice([-1.0, 1.0], (count, self.group_count))[:, self.group_indices]

    def subsample_groups(
        self, group_strata: np.ndarray, max_samples: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Select about `max_samples` sample indices, of whole groups and balanced by stratum."""
        if len(self) <= max_samples:
            return np.arange(len(self))
        groups = self.group_indices
        order = rng.permutation(len(group_strata))
        strata = pd.Series(group_strata[order])
        order = order[np.argsort(strata.groupby(strata).cumcount().to_numpy(), kind="stable")]
        group_count = np.searchsorted(np.cumsum(np.bincount(groups)[order]), max_samples) + 1
        return np.flatnonzero(np.isin(groups, order[: max(group_count, _MIN_SUBSAMPLED_GROUPS)]))

    def sample_training_mask(
        self, is_labeled: np.ndarray, fraction: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Select a uniform `fraction` of the labeled groups: at least one, and never all."""
        candidates = np.unique(self.groups[is_labeled])
        group_count = np.clip(round(fraction * len(candidates)), 1, len(candidates) - 1)
        return is_labeled & np.isin(self.groups, rng.permutation(candidates)[:group_count])

    def compute_jackknife_sums(self, terms: np.ndarray) -> np.ndarray:
        """Sum each row of `terms` without each group in turn; returns `(n_terms, n_groups)`."""
        groups = self.group_indices
        group_sums = np.array([np.bincount(groups, term) for term in terms])
        return group_sums.sum(axis=1, keepdims=True) - group_sums


def make_missing_subject_error(column_name: str, cloud_names: Sequence[str]) -> InputError:
    """Return the error for labeled clouds whose cell in the subject column is empty."""
    return InputError(
        f"Column {column_name!r} names the subjects, but is empty for the labelled clouds "
        f"{format_list(cloud_names, 4)}, which could be further samples of other subjects. Fill in "
        "every cell (of merged cells, only the first has a value), or set `group` to another "
        "column, or to none if every cloud has its own subject."
    )


def _merge_copies(groups: np.ndarray, content_ids: np.ndarray) -> np.ndarray:
    """Merge the groups that contain copies of one sample."""
    sample_count = len(groups)
    if content_ids.max() + 1 == sample_count:
        return groups
    edges = np.ones(sample_count), (groups, sample_count + content_ids)
    components = connected_components(coo_array(edges, (2 * sample_count,) * 2), directed=False)[1]
    return pd.factorize(components[groups])[0]


def build_study_design(
    sample_count: int,
    metadata: Mapping[str, np.ndarray],
    groups: Any = None,
    batches: Any = None,
    base: StudyDesign | None = None,
    content_hashes: np.ndarray | None = None,
) -> StudyDesign:
    """Build the design of a study. The library, the commands and the workflow all call this.

    `groups` and `batches` are each an array or the name of a column of `metadata`. One that is
    None is taken from `base` or, without a base, from a column with a matching name. Samples with
    equal `content_hashes` are always one group.
    """
    if base is None:
        base = StudyDesign.make_independent(sample_count)
        groups = find_subject_column(metadata) if groups is None else groups
        batches = find_batch_column(metadata) if batches is None else batches
    design = copy.copy(base)
    if content_hashes is not None:
        design.content_ids = np.unique(content_hashes, return_inverse=True)[1]
    if groups is not None:
        is_independent = isinstance(groups, str) and groups == NO_GROUPS
        values = np.arange(sample_count) if is_independent else resolve_column(groups, metadata)
        design.groups = encode_groups(values, sample_count, "groups")
        design.group_column = (
            "" if is_independent else groups if isinstance(groups, str) else "groups"
        )
        design.is_group_missing = get_missing_mask(values)
        design.groups_are_resolved = True
    design.groups = _merge_copies(design.groups, design.content_ids)
    if batches is not None:
        values = np.asarray(resolve_column(batches, metadata))
        design.batches = encode_groups(values, sample_count, "batches", pool_missing=True)
        design.batch_column = batches if isinstance(batches, str) else "batch"
        design.batch_names = values[np.unique(design.batches, return_index=True)[1]].astype(str)
    design.batch_names = encode_rare_levels(design.batch_names, design.batches, design.groups)
    return design
