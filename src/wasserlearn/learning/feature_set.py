"""The input of a learner: the feature blocks of the fitted clouds, and their neighbor graph."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wasserlearn._native.euclidean import compute_euclidean_distances
from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.data.state import ArrayTable, State, Stateful, get_substate
from wasserlearn.embedding.blocks.base import Blocks
from wasserlearn.embedding.blocks.registry import BLOCKS
from wasserlearn.errors import InputError
from wasserlearn.graphs.neighbor_graph import (
    BlockGraph,
    NeighborGraph,
    QueryNeighbors,
    subsample_evenly,
)
from wasserlearn.learning.block_pca import BlockPCA
from wasserlearn.learning.scaling import BlockScaler

#: Graph features beyond this size, 1 GB, are compressed to a quarter of it.
MAX_UNCOMPRESSED_ENTRIES = 2**27
_MIN_COMPONENTS, _MAX_COMPONENTS = 32, 256  # for each view
_MAX_CACHED_DESIGN_ENTRIES = 2**23
_SCALE_NEIGHBOR_RANK = 10  # a view's scale is the median distance to this neighbor
_MAX_SCALE_QUERIES = 500
_MAX_REFERENCE_SAMPLES = 2000  # of a `BlockScaler`


class QueryFeatures(NamedTuple):
    """The feature blocks of new clouds, and their neighbors among the fitted ones."""

    blocks: Blocks
    neighbors: QueryNeighbors
    #: The neighbors in each of `FeatureSet.block_graphs`.
    block_neighbors: dict[str, QueryNeighbors]
    covariates: np.ndarray


class FeatureSet(Stateful):
    """The features of the fitted clouds.

    The graph's features concatenate the views of the blocks in `graph_block_names_`, each scaled to
    the same neighbor distance. `blocks` holds those blocks as views of the graph's features. If
    they would exceed memory they have `compressors`, and the other blocks are float32.

    If the graph has several blocks, each also has its own graph in `block_graphs`, so that a
    learner can weight them by the labels.
    """

    state_keys = ("graph_block_names_", "block_sizes_", "column_weights_", "has_descriptors_")

    def __init__(self, graph: NeighborGraph) -> None:
        self.graph = graph
        self.block_graphs: dict[str, BlockGraph] = {}
        self.compressors: dict[str, BlockPCA] = {}

    def __len__(self) -> int:
        return len(self.graph)

    def fit(
        self,
        blocks: Blocks,
        block_weights: Mapping[str, float],
        has_descriptors: bool,
        content_order: np.ndarray,
    ) -> Self:
        """Scale the blocks and build the graph.

        `block_weights` are weights in the graph's metric, 1 by default; no learner uses a block of
        weight 0. `has_descriptors` tells whether the points' coordinates are shape descriptors.
        `content_order` is as for `NeighborGraph`.
        """
        self.has_descriptors_ = has_descriptors
        weights = dict.fromkeys(blocks, 1.0) | dict(block_weights)
        view_counts = {
            n: BLOCKS[n].view_count for n in blocks if BLOCKS[n].view_count and weights[n]
        }
        if not view_counts:
            candidates = [name for name, block in BLOCKS.items() if block.views]
            raise InputError(f"blocks must include one of {candidates}, to define the neighbors.")
        self.graph_block_names_ = np.array(list(view_counts), object)
        self.compressors = self._fit_compressors(blocks, view_counts, content_order)
        blocks = self._load_blocks(blocks)
        self.block_sizes_ = np.array([blocks[name].shape[1] for name in view_counts])

        views = [view for n, count in view_counts.items() for view in np.hsplit(blocks[n], count)]
        scales = np.array(
            [_estimate_view_scale(view, content_order) for view in views] if views[1:] else [1.0]
        )
        scales /= [weights[name] for name, count in view_counts.items() for _ in range(count)]
        self.column_weights_ = np.repeat(scales[0] / scales, [view.shape[1] for view in views])
        features = self._concatenate_graph_features(blocks)
        if len(view_counts) > 1:
            self.block_graphs = {
                name: self._make_block_graph().fit(block, content_order)
                for name, block in self._split_graph_features(features).items()
            }
        self.graph.fit(features, content_order, list(self.block_graphs.values()))
        self._set_blocks(blocks)
        return self

    def _make_block_graph(self) -> BlockGraph:
        graph = self.graph
        return BlockGraph(graph.k, graph.n_modes, graph.n_jobs, graph.seed)

    def _fit_compressors(
        self, blocks: Blocks, view_counts: dict[str, int], content_order: np.ndarray
    ) -> dict[str, BlockPCA]:
        if sum(blocks[name].size for name in view_counts) <= MAX_UNCOMPRESSED_ENTRIES:
            return {}
        view_rows = sum(len(blocks[name]) * count for name, count in view_counts.items())
        rank = np.clip(MAX_UNCOMPRESSED_ENTRIES // 4 // view_rows, _MIN_COMPONENTS, _MAX_COMPONENTS)
        return {
            name: BlockPCA().fit(blocks[name], count, int(rank), content_order)
            for name, count in view_counts.items()
        }

    def _load_blocks(self, blocks: Blocks) -> Blocks:
        """Read the blocks into memory, compressing them if there are `compressors`."""
        if not self.compressors:
            return {name: np.asarray(features) for name, features in blocks.items()}
        loaded = {}
        for name, features in blocks.items():
            if name in self.compressors:
                loaded[name] = self.compressors[name].transform(features)
                continue
            loaded[name] = np.empty(features.shape, np.float32)
            for chunk in split_rows(*features.shape):
                loaded[name][chunk] = features[chunk]
        return loaded

    def _concatenate_graph_features(self, blocks: Blocks) -> np.ndarray:
        if len(self.graph_block_names_) == 1 and (self.column_weights_ == 1).all():
            return blocks[self.graph_block_names_[0]]
        features = np.hstack([blocks[name] for name in self.graph_block_names_])
        features *= self.column_weights_
        return features

    def _split_graph_features(self, features: np.ndarray) -> Blocks:
        blocks = np.hsplit(features, np.cumsum(self.block_sizes_)[:-1])
        return dict(zip(self.graph_block_names_, blocks, strict=True))

    def _exclude_graph_blocks(self, blocks: Blocks) -> Blocks:
        return {
            name: block for name, block in blocks.items() if name not in self.graph_block_names_
        }

    def _set_blocks(self, blocks: Blocks) -> None:
        self._other_blocks = ArrayTable(self._exclude_graph_blocks(blocks))

    @property
    def blocks(self) -> Blocks:
        """Every block by name, the graph's first."""
        return self._split_graph_features(self.graph.features_) | self._other_blocks

    @cached_property
    def covariates(self) -> np.ndarray:
        """The `(n_samples, n_terms)` design matrix of the covariates; by default, of no terms."""
        return np.empty((len(self), 0))

    def with_covariates(self, covariates: np.ndarray) -> Self:
        """Return a copy whose design blocks are the residuals of a regression on `covariates`."""
        features = copy.copy(self)
        features.covariates = covariates
        for name in ("scalers", "_cached_design"):
            vars(features).pop(name, None)
        return features

    @cached_property
    def scalers(self) -> dict[str, BlockScaler]:
        """The scaler of each block that enters a linear model."""
        indices = self.graph.subsample_indices(_MAX_REFERENCE_SAMPLES)
        return {
            name: BlockScaler(
                features[indices],
                self.covariates[indices],
                uses_ranks=BLOCKS[name].linear_transform == "ranks",
            )
            for name, features in self.blocks.items()
            if BLOCKS[name].linear_transform
            and (name in self.graph_block_names_ or not BLOCKS[name].view_count)
        }

    @cached_property
    def _cached_design(self) -> Blocks:
        """The design matrices that need ranks, which are slow to compute, if they are small."""
        blocks = self.blocks
        return {
            name: scaler.transform(blocks[name], self.covariates)
            for name, scaler in self.scalers.items()
            if scaler.uses_ranks and blocks[name].size <= _MAX_CACHED_DESIGN_ENTRIES
        }

    def get_design_blocks(self, indices: np.ndarray) -> Blocks:
        """Return the design matrix of the samples at `indices`, by block."""
        blocks, cache = self.blocks, self._cached_design
        return {
            name: cache[name][indices]
            if name in cache
            else scaler.transform(blocks[name][indices], self.covariates[indices])
            for name, scaler in self.scalers.items()
        }

    def get_query_design_blocks(self, queries: QueryFeatures) -> Blocks:
        """Return the design matrix of new samples, by block."""
        return {
            name: scaler.transform(queries.blocks[name], queries.covariates)
            for name, scaler in self.scalers.items()
        }

    def transform(self, blocks: Blocks, covariates: np.ndarray) -> QueryFeatures:
        """Scale the blocks of new clouds like the fitted ones, and find their neighbors."""
        blocks = self._load_blocks(blocks)
        features = self._concatenate_graph_features(blocks)
        blocks = self._split_graph_features(features) | self._exclude_graph_blocks(blocks)
        block_neighbors = {
            name: graph.kneighbors(np.ascontiguousarray(blocks[name]))
            for name, graph in self.block_graphs.items()
        }
        return QueryFeatures(blocks, self.graph.kneighbors(features), block_neighbors, covariates)

    def _get_components(self) -> dict[str, Stateful]:
        compressors = {f"pca.{name}": pca for name, pca in self.compressors.items()}
        graphs = {f"graphs.{name}": graph for name, graph in self.block_graphs.items()}
        return {"graph": self.graph, "blocks": self._other_blocks, **compressors, **graphs}

    def _create_components(self, state: State) -> None:
        self._other_blocks = ArrayTable()
        self.compressors = {key.partition(".")[0]: BlockPCA() for key in get_substate("pca", state)}
        if get_substate("graphs", state):
            self.block_graphs = {name: self._make_block_graph() for name in self.graph_block_names_}

    def set_state(self, state: State) -> Self:
        super().set_state(state)
        for name, graph in self.block_graphs.items():
            graph.set_samples(self.blocks[name], self.graph.content_order_)
        return self


def _estimate_view_scale(features: np.ndarray, content_order: np.ndarray) -> float:
    """Return the median distance to a near neighbor, estimated from a subsample of queries."""
    features = np.ascontiguousarray(features)
    query_count = min(_MAX_SCALE_QUERIES, 16 + 2**25 // len(features))
    queries = features[subsample_evenly(content_order, query_count)]
    distances = compute_euclidean_distances(queries, features)
    rank = min(_SCALE_NEIGHBOR_RANK, len(features) - 1)
    return float(np.median(np.partition(distances, rank)[:, rank]) or distances.max() or 1)
