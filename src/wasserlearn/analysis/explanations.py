"""The points, coordinates and populations that are associated with an outcome."""

from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from wasserlearn._native.parallel import thread_map
from wasserlearn.analysis.contrasts import Contrast, build_one_vs_rest_contrasts
from wasserlearn.analysis.differential import (
    STATISTIC_NAMES,
    DifferentialTests,
    run_differential_tests,
)
from wasserlearn.analysis.estimated_stats import estimate_population_stats
from wasserlearn.analysis.linear_models import build_models
from wasserlearn.analysis.population_stats import (
    PopulationOptions,
    PopulationStats,
    build_point_index,
    compute_population_stats,
)
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.embedding.blocks.abundances import AbundanceBlock
from wasserlearn.embedding.cloud_embedding import CloudEmbedding
from wasserlearn.errors import InputError
from wasserlearn.evaluation.permutation import ALPHA
from wasserlearn.learning.correlation import compute_bayes_factors, compute_correlations
from wasserlearn.learning.feature_set import FeatureSet

_MAX_LABELS = 2000
_MAX_COUNTED_CLOUDS = 20_000
_POINT_CHUNK_SIZE = 2**18


class Explanation:
    """The result of `explain`. Each attribute is computed on first access.

    These are associations among the labeled clouds, not causes. Only `populations` and `states` are
    tested: the scores and importances give a ranking even if nothing differs.

    The populations are those of `compare_groups` if `explain` got the fitted clouds. Otherwise, and
    for shapes, their shares are estimated from the model's features, and `states` is empty.

    Attributes
    ----------
    point_scores : list of ndarray of shape (m_i, n_classes), or (m_i, 1) for a regressor
        Positive where a point is associated with the class, or with a higher value: the mean
        correlation between the label and the point's clusters, weighted by their Bayes factors.
    points : DataFrame
        The same, with each point's cloud `name` and source `row`; for shapes, its coordinates.
    obs : DataFrame
        The same, indexed like the cells of an AnnData.
    features : DataFrame
        `feature` and `importance`, in decreasing order. The importances sum to 1.
    populations : DataFrame
        Those whose abundance differs at an adjusted p of at most 0.05, with their medians.
    states : DataFrame
        The significant rows of `GroupComparison.state`, with each population's `markers`.
    profiles : DataFrame
        Each `marker`'s `median` in each of `populations`, and its z-score, `apart`.
    shares : DataFrame
        Each fitted cloud's proportion in each of `populations`.
    test_count : int
        The number of populations and gates that were tested.
    """

    def __init__(
        self,
        embedding: CloudEmbedding,
        features: FeatureSet,
        outcome: Outcome,
        design: StudyDesign,
        fitted_names: list[str],
        fitted_sizes: np.ndarray,
        clouds: Clouds,
        seed: int,
    ) -> None:
        if (block_name := embedding.find_block(AbundanceBlock)) is None:
            raise InputError("explain needs the block 'abundances'. Fit the model again with it.")
        strata = outcome.get_subsample_strata(design)
        indices = design.subsample_groups(strata, _MAX_LABELS, make_rng(seed, "explained"))
        self._outcome, self._design = (
            outcome.select_samples(indices),
            design.select_samples(indices),
        )
        self._embedding, self._features, self._clouds = embedding, features, clouds
        self._fitted_names, self._seed, self._block_name = fitted_names, seed, block_name
        self._block = cast(AbundanceBlock, embedding.get_block(block_name))
        self._design_blocks = features.get_design_blocks(self._outcome.labeled_indices)
        self._correlations = compute_correlations(
            self._design_blocks[block_name], self._outcome.targets
        )
        self._fitted_sizes = fitted_sizes

    @cached_property
    def point_scores(self) -> list[np.ndarray]:
        block, weights = self._block, compute_bayes_factors(self._correlations, len(self._outcome))
        # The normalizer is the same for every point, so that scores are comparable.
        normalizer = np.maximum.reduceat(weights, block.partition_offsets_[:-1]).sum(axis=0)
        population_scores = self._correlations * weights / normalizer

        def score_chunk(chunk: slice) -> list[np.ndarray]:
            clouds = self._embedding.preprocess_clouds(self._clouds[chunk])
            scores = np.zeros((len(clouds.points), population_scores.shape[1]))
            for rows, assignments in block.iter_cluster_assignments(clouds):
                for populations in assignments:
                    scores[rows] += population_scores.take(populations, axis=0)
            return np.split(scores, clouds.offsets[1:-1])

        description = "Point scores" if self._embedding.progress else None
        chunks = self._clouds.get_chunks(_POINT_CHUNK_SIZE)
        results = thread_map(score_chunk, chunks, self._embedding.n_jobs, description)
        return [scores for result in results for scores in result]

    def _build_score_table(self) -> pd.DataFrame:
        return pd.DataFrame(
            np.concatenate(self.point_scores), columns=self._outcome.score_column_names
        )

    @property
    def points(self) -> pd.DataFrame:
        clouds = self._clouds
        table = pd.concat([build_point_index(clouds), self._build_score_table()], axis=1)
        if self._embedding.pose_normalizer_.is_spatial:  # points sampled from a mesh are in no file
            table[list("xyz"[: clouds.dimension])] = clouds.points[:]
        return table

    @property
    def obs(self) -> pd.DataFrame:
        names = self._clouds.source_names
        if names is None:
            raise InputError("These clouds are not from an AnnData. Use points, not obs.")
        table = self._build_score_table().set_axis(self._clouds.get_source_rows())
        return table.reindex(range(len(names))).set_axis(names)

    @cached_property
    def features(self) -> pd.DataFrame:
        names = self._embedding.preprocessed_names
        importances = np.zeros(len(names))
        for name, block in self._design_blocks.items():
            attributions = self._embedding.get_column_attributions(name)
            if attributions is not None and name not in self._features.compressors:
                correlations = np.abs(compute_correlations(block, self._outcome.targets)).max(
                    axis=1
                )
                bayes_factors = compute_bayes_factors(correlations, len(self._outcome))
                importances += (bayes_factors - 1) @ attributions / (attributions.sum(axis=0) + 1)
        if not importances.any():
            importances += 1
        table = pd.DataFrame({"feature": names, "importance": importances / importances.sum()})
        return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def _has_fitted_points(self) -> bool:
        """Test whether the clouds to score are the fitted ones, with markers as coordinates."""
        embedding, pose_normalizer = self._embedding, self._embedding.pose_normalizer_
        if self._clouds.names != self._fitted_names or len(self._clouds) > _MAX_COUNTED_CLOUDS:
            return False
        if embedding.normalize or pose_normalizer.is_spatial or embedding.pose_ != "fixed":
            return False
        indices = np.array([0, len(self._clouds) - 1])
        shares = self._block.transform(embedding.preprocess_clouds(self._clouds[indices]))
        return np.allclose(shares, self._features.blocks[self._block_name][indices], atol=1e-6)

    @cached_property
    def _stats(self) -> PopulationStats:
        embedding = self._embedding
        if not self._has_fitted_points():
            return estimate_population_stats(
                embedding, self._features.blocks, self._fitted_sizes, self._seed
            )
        options = PopulationOptions(
            embedding.arcsinh, embedding.standardize, embedding.n_jobs, self._seed
        )
        stats = compute_population_stats(self._clouds, options, embedding.progress)
        if stats.populations.population_count == 1:  # gates are all that can describe a shift
            return stats._replace(aligned_counts=stats.counts)
        return stats

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        return build_one_vs_rest_contrasts(self._outcome)

    @cached_property
    def _tests(self) -> DifferentialTests:
        """The significant tests; of each population's abundance, only the strongest."""
        stats = self._stats.select_clouds(self._outcome.labeled_indices)
        tests = run_differential_tests(
            stats, build_models(self._contrasts, self._design, self._seed)
        )
        return tests._replace(
            abundance=tests.abundance[tests.abundance.p_adjusted <= ALPHA].drop_duplicates("row"),
            state=tests.state[tests.state.p_adjusted <= ALPHA],
        )

    def _get_names(self, rows: pd.Series) -> list[str]:
        """Return the types' own names, or else P1, P2, ... in order of significance."""
        populations = self._stats.populations
        if populations.are_types:
            return [populations.names[row] for row in rows]
        listed = pd.Index([*self._tests.abundance.row, *self._tests.state.row]).unique()
        return [f"P{listed.get_loc(row) + 1}" for row in rows]

    @property
    def test_count(self) -> int:
        return len(self._stats.populations.names)

    @property
    def profiles(self) -> pd.DataFrame:
        rows = self._tests.abundance.row
        return self._stats.populations.build_profiles(rows.to_numpy(), self._get_names(rows))

    def _describe_association(self, row: int, model: int, correlation: float) -> dict[str, Any]:
        outcome = self._outcome
        correlations = np.zeros(outcome.targets.shape[1])
        correlations[model - len(self._contrasts)] = correlation  # two classes have one contrast
        shares = self._stats.shares[outcome.labeled_indices, row]
        log_ratios = self._tests.log_ratios[model, :, row]
        effect_size = outcome.describe_association(np.nan_to_num(log_ratios), correlations)[
            "effect_size"
        ]
        return outcome.describe_association(shares, correlations) | {"effect_size": effect_size}

    @cached_property
    def populations(self) -> pd.DataFrame:
        tests = self._tests.abundance
        if tests.empty:
            return pd.DataFrame(columns=["population", "markers", "p_adjusted", "effect_size"])
        table = self._stats.populations.build_table(tests.row.to_numpy()).reset_index(drop=True)
        table["population"] = self._get_names(tests.row)
        table.insert(2, "p_adjusted", tests.p_adjusted.to_numpy())
        associations = map(self._describe_association, tests.row, tests.model, tests.correlation)
        return pd.concat([table.iloc[:, :3], pd.DataFrame(associations), table.iloc[:, 3:]], axis=1)

    @property
    def states(self) -> pd.DataFrame:
        tests, populations = self._tests.state, self._stats.populations
        labels = {
            "population": self._get_names(tests.row),
            "markers": [populations.descriptions[row] for row in tests.row],
            "feature": [populations.marker_names[column] for column in tests.column],
            "contrast": [self._contrasts[model].name for model in tests.model],
            "difference": tests.effect,
        }
        return pd.DataFrame(labels).join(tests[STATISTIC_NAMES]).reset_index(drop=True)

    @property
    def shares(self) -> pd.DataFrame:
        rows = self._tests.abundance.row
        table = pd.DataFrame(self._stats.shares[:, rows], columns=self._get_names(rows))
        table.insert(0, "name", self._fitted_names, allow_duplicates=True)
        return table
