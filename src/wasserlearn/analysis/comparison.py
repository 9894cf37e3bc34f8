"""The comparison of groups of samples: which populations differ in abundance, state or position."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wasserlearn.analysis.contrasts import encode_contrasts
from wasserlearn.analysis.differential import STATISTIC_NAMES, run_differential_tests
from wasserlearn.analysis.linear_models import ContrastModel, build_models
from wasserlearn.analysis.population_stats import (
    PopulationOptions,
    PopulationStats,
    build_point_index,
    compute_population_stats,
)
from wasserlearn.analysis.transport_maps import TransportTables, compute_transport_tables
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.covariates import find_equal_column, resolve_covariates
from wasserlearn.data.hashing import hash_rows
from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.data.seeds import resolve_seed
from wasserlearn.data.study_design import StudyDesign, build_study_design
from wasserlearn.descriptors.items import as_clouds
from wasserlearn.descriptors.tissue import compute_neighbor_enrichment
from wasserlearn.embedding.cloud_embedding import check_preprocessing
from wasserlearn.errors import InputError, format_list, warn_user
from wasserlearn.evaluation.replicates import resolve_subjects
from wasserlearn.learning.correlation import normalize_columns


class GroupComparison:
    """The result of `compare_groups`.

    A table of tests has the significant rows first. `lower` and `upper` bound a 95% confidence
    interval. If nothing differs, the probability that any row of any table has a `p_adjusted` of at
    most 0.05 is at most 0.05. An effect that cannot be estimated is NaN.

    Attributes
    ----------
    populations : DataFrame
        `population`, `markers` and each `median_<marker>`. The disjoint populations come first, and
        then each gate that differs, named "<parent> / <number>".
    abundance : DataFrame
        `population`, `contrast`, `log2_fold_change`, `lower`, `upper`, `p_value` and `p_adjusted`.
        The fold change is relative to the populations that do not change; for a gate, to the other
        gates of its parent.
    state : DataFrame
        The same for each `feature` within each population, with the `difference` of its medians.
    colocalization : DataFrame
        The same for each `population` and `neighbor`, with the `difference` in log2 of observed
        over expected contacts. Empty if the points have no positions.
    assignments : DataFrame
        Each point's cloud `name`, source `row`, `population`, and `gate` if that is listed.
    transport : DataFrame
        The arrows of the mean transport map: `contrast`, the main `population` and the `mass` of an
        arrow's points, and each `start_<marker>` and `change_<marker>`.
    profiles : DataFrame
        Each `marker`'s `median` in each `population`, and its z-score, `apart`.
    samples : DataFrame
        Each cloud's `name`, `subject` as a number, and `label`.
    sample_abundance, sample_state, sample_colocalization : DataFrame
        The values that were tested, with a row for each cloud `name` and test: `count`, `share` and
        `log2_ratio`; `median`; and `log2_enrichment`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> clouds = rng.normal(size=(12, 50, 2)) + np.outer(np.arange(12) % 2, [0, 2])[:, None]
    >>> comparison = compare_groups(clouds, ["control", "treated"] * 6)
    >>> comparison.state.query("p_adjusted <= 0.05")[["feature", "difference"]].round()
      feature  difference
    0      x2         2.0
    """

    def __init__(
        self,
        clouds: Clouds,
        stats: PopulationStats,
        outcome: Outcome,
        outcome_name: str,
        design: StudyDesign,
        models: Sequence[ContrastModel],
        options: PopulationOptions,
    ) -> None:
        self.stats, self.models, self.options = stats, models, options
        self.clouds = copy.copy(clouds)
        self.clouds.metadata = {}  # like the covariates, it could identify a subject in a pickle
        self.design, self.adjusted_names = design.with_covariates({}), design.adjusted_names
        self.outcome, self.outcome_name = outcome, outcome_name or outcome.default_name
        populations = stats.populations
        self._names = np.array(populations.names, object)
        self._markers = np.array(populations.marker_names, object)
        self._enrichment = None if clouds.positions is None else self._compute_enrichment()
        self._tests = tests = run_differential_tests(stats, models, self._enrichment)

        self._listed_rows = np.unique(tests.abundance.row)
        self.populations = populations.build_table(self._listed_rows).reset_index(drop=True)
        self.profiles = populations.build_profiles(self._listed_rows, self.populations.population)
        self.abundance = self._label_tests(tests.abundance, "log2_fold_change")
        self.state = self._label_tests(tests.state, "difference", feature=self._markers)
        self.colocalization = self._label_tests(
            tests.colocalization, "difference", neighbor=self._names
        )

    def _compute_enrichment(self) -> np.ndarray:
        typed = copy.copy(self.clouds)
        typed.point_types = self._names[self.stats.point_populations]
        names = self._names[: self.stats.populations.population_count]
        return compute_neighbor_enrichment(typed, names) / np.log(2)

    def _label_tests(
        self, tests: pd.DataFrame, effect_name: str, **column_names: np.ndarray
    ) -> pd.DataFrame:
        """Replace the indices of a table of `DifferentialTests` by names."""
        contrast_names = np.array([model.contrast.name for model in self.models], object)
        return pd.DataFrame(
            {"population": self._names[tests.row]}
            | {key: names[tests.column] for key, names in column_names.items()}
            | {"contrast": contrast_names[tests.model], effect_name: tests.effect.to_numpy()}
            | {name: tests[name].to_numpy() for name in STATISTIC_NAMES}
        )

    def _stack_samples(
        self, keys: dict[str, Any], indices: Any = slice(None), **values: np.ndarray
    ) -> pd.DataFrame:
        """Convert `(n_clouds, n_tests)` `values` to a row for each cloud at `indices` and test."""
        names = np.array(self.clouds.names, object)[indices]
        return pd.DataFrame(
            {"name": names.repeat(len(keys["population"]))}
            | {key: np.tile(labels, len(names)) for key, labels in keys.items()}
            | {key: matrix[indices].ravel() for key, matrix in values.items()}
        )

    @property
    def samples(self) -> pd.DataFrame:
        outcome = self.outcome
        labels = outcome.targets[:, 0]
        if len(outcome.output_names) > 1:
            labels = np.array(outcome.output_names, object)[outcome.targets.argmax(axis=1)]
        columns = {"name": self.clouds.names, "subject": self.design.group_indices + 1}
        return pd.DataFrame(columns).assign(label=pd.Series(labels, outcome.labeled_indices))

    @property
    def sample_abundance(self) -> pd.DataFrame:
        rows = self._listed_rows
        tables = [
            self._stack_samples(
                {"population": self._names[rows], "contrast": [model.contrast.name] * len(rows)},
                model.contrast.indices,
                count=self.stats.counts[:, rows],
                share=self.stats.shares[:, rows],
                log2_ratio=log_ratios[:, rows],
            )
            for model, log_ratios in zip(self.models, self._tests.log_ratios, strict=True)
        ]
        return pd.concat(tables, ignore_index=True)

    @property
    def sample_state(self) -> pd.DataFrame:
        medians = self._tests.medians
        rows, columns = np.nonzero(np.ones(medians.shape[1:]))
        keys = {"population": self._names[rows], "feature": self._markers[columns]}
        return self._stack_samples(keys, median=medians)

    @property
    def sample_colocalization(self) -> pd.DataFrame:
        enrichment = self._enrichment
        if enrichment is None:
            enrichment = np.empty((len(self.clouds), 0, 0))
        rows, columns = np.triu_indices(enrichment.shape[1])
        keys = {"population": self._names[rows], "neighbor": self._names[columns]}
        return self._stack_samples(keys, log2_enrichment=enrichment[:, rows, columns])

    @property
    def assignments(self) -> pd.DataFrame:
        stats, count = self.stats, self.stats.populations.population_count
        gate_rows = self._listed_rows[count:]
        gate_codes = pd.Index(gate_rows).get_indexer(np.arange(len(self._names)))
        return build_point_index(self.clouds).assign(
            population=pd.Categorical.from_codes(stats.point_populations, self._names[:count]),
            gate=pd.Categorical.from_codes(gate_codes[stats.point_labels], self._names[gate_rows]),
        )

    @cached_property
    def transport_tables(self) -> TransportTables:
        """`transport`, and a random sample of the points."""
        if not self.clouds.dimension:
            return TransportTables(pd.DataFrame(), pd.DataFrame())
        return compute_transport_tables(
            self.clouds,
            self.design.content_order,
            self.stats.populations,
            self.models,
            self.options,
        )

    @property
    def transport(self) -> pd.DataFrame:
        return self.transport_tables.arrows


def _build_sample_features(stats: PopulationStats) -> np.ndarray:
    """Return each cloud's standardized shares and medians."""
    medians = pd.DataFrame(stats.medians.reshape(len(stats.medians), -1))
    filled_medians = medians.fillna(medians.mean()).fillna(0)
    return normalize_columns(np.hstack([np.sqrt(stats.shares), filled_medians]))


def _hash_samples(clouds: Clouds, stats: PopulationStats) -> np.ndarray:
    """Hash each cloud's measurements, which are equal for exact copies."""
    matrices = [stats.counts, np.nan_to_num(stats.medians).reshape(len(clouds), -1)]
    if clouds.positions is not None:
        matrices.append(np.add.reduceat(clouds.positions, clouds.offsets[:-1]))
    return hash_rows(matrix for matrix in matrices if matrix.size)


def _check_estimable(models: Sequence[ContrastModel], design: StudyDesign) -> None:
    """Raise `InputError` if no contrast can be estimated, and warn if some cannot."""
    failed_names = [model.contrast.name for model in models if not model.is_estimable]
    cause = "there are too few subjects"
    if design.adjusted_names:
        cause += f", or {format_list(design.adjusted_names)} cannot be told apart from the labels"
    message = f"The contrast {format_list(failed_names)} cannot be estimated: {cause}."
    if len(failed_names) == len(models):
        raise InputError(f"{message} Add subjects, or check `group`, `batch` and `covariates`.")
    if failed_names:
        warn_user(message)


def compare_groups(
    clouds: Any,
    y: Any,
    groups: Any = None,
    *,
    batches: Any = None,
    covariates: Any = None,
    reference_level: Any = None,
    arcsinh: float | None = None,
    standardize: bool | str = "auto",
    n_jobs: int | None = -1,
    progress: bool = False,
    random_state: Any = None,
) -> GroupComparison:
    """Test which populations of points differ with `y`, in abundance, state or colocalization.

    The populations are the points' types if they have any, and otherwise clusters that use no
    label. Each test is a linear model of one value for each cloud. `y`, `groups` and `batches` may
    each be the name of a column of the clouds' metadata or of an AnnData's `obs`.

    Parameters
    ----------
    clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
    y : array-like of shape (n_clouds,), or str
        Classes or measurements, missing as for the estimators. Numbers are classes if
        `reference_level` is given, if there are two, or if they are at most four integers.
    groups : array-like of shape (n_clouds,), or str, optional
        Each cloud's subject, found by default as by `WassersteinClassifier.fit`. Replicates are
        averaged. If the subjects have several labels each, the comparison is within subjects.
    batches : array-like of shape (n_clouds,), or str, optional
        The comparison is within batches. By default a metadata column named batch, if there is one.
    covariates : data frame, or sequence of metadata column names, optional
        Variables to adjust for, such as age and sex.
    reference_level : optional
        The class that each other is compared with. By default one that is named like control or
        healthy, or else the first in sorted order.
    arcsinh : float, optional
        A cofactor c; each coordinate x is replaced by arcsinh(x / c), which is the unit of results.
    standardize : bool or "auto", default="auto"
        As for `CloudEmbedding`. It affects clustering and transport, but not the unit of results.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all cores.
    progress : bool, default=False
        Whether to show a progress bar.
    random_state : int, NumPy random generator or None, default=None
        Seeds the clustering and the permutations. None is seed 0.

    Returns
    -------
    comparison : GroupComparison

    Examples
    --------
    >>> from wasserlearn import Clouds
    >>> sizes = [(30 + index + 70 * (index % 2), 50, 40 + index // 2) for index in range(8)]
    >>> types = [np.repeat(["B", "NK", "T"], row) for row in sizes]
    >>> cells = Clouds([np.empty((len(row), 0)) for row in types], types=types)
    >>> comparison = compare_groups(cells, ["healthy", "ill"] * 4)
    >>> comparison.abundance.query("p_adjusted <= 0.05").iloc[:, :3].round(1)
      population        contrast  log2_fold_change
    0          B  ill vs healthy               1.6
    """
    clouds = as_clouds(clouds)
    check_preprocessing(arcsinh, standardize)
    options = PopulationOptions(arcsinh, standardize, n_jobs, resolve_seed(random_state))
    metadata, labels = clouds.metadata, clouds.resolve_column(y)
    label_column = y if isinstance(y, str) else ""
    outcome, contrasts = encode_contrasts(labels, len(clouds), reference_level, label_column)
    label_column = label_column or find_equal_column(
        metadata, np.asarray(y), outcome.labeled_indices
    )
    adjustments = resolve_covariates(covariates, metadata, clouds.names)

    def build_design(content_hashes: np.ndarray | None) -> StudyDesign:
        design = build_study_design(len(clouds), metadata, groups, batches, None, content_hashes)
        design.check_groups_are_given(outcome.labeled_indices, clouds.names)
        if batches is None:  # a column named batch may be the labels
            design = design.without_column(label_column)
        return design.with_covariates(adjustments)

    build_design(None)  # rejects invalid arguments before the long computation
    stats = compute_population_stats(clouds, options, progress)
    features = _build_sample_features(stats)
    design = resolve_subjects(
        build_design(_hash_samples(clouds, stats)),
        metadata,
        label_column,
        outcome,
        features.__getitem__,
        clouds.names,
        options.seed,
    )
    models = build_models(contrasts, design, options.seed)
    _check_estimable(models, design)
    return GroupComparison(clouds, stats, outcome, label_column, design, models, options)
