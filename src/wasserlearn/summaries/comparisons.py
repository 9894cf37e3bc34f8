"""The summary of a comparison of groups."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wasserlearn.analysis.comparison import GroupComparison
from wasserlearn.data.seeds import make_rng
from wasserlearn.evaluation.permutation import ALPHA
from wasserlearn.learning.correlation import compute_correlations
from wasserlearn.summaries.columns import ReportColumns

MAX_TISSUE_CELLS = 20_000  # in each image


class ComparisonSummary(NamedTuple):
    """The contents of the report of `compare`.

    Attributes
    ----------
    tables : dict of str to DataFrame
        By file name.
    significant : dict of str to DataFrame
        The significant rows of `abundance`, `state` and, if it was tested, `colocalization`.
    outcome_name : str
    levels : list of str
        The classes, the reference first. Empty for a number.
    paired_contrasts : list of str
        Those that are estimated within subjects.
    adjusted_names : list of str
        The batch column and the covariates.
    are_types : bool
    population_count, gate_count : int
        The numbers that were tested.
    transport_axes : dict of str to list of str
        For each contrast, the horizontal and the vertical marker of its arrows.
    settings : dict
    """

    tables: dict[str, pd.DataFrame]
    significant: dict[str, pd.DataFrame]
    outcome_name: str
    levels: list[str]
    paired_contrasts: list[str]
    adjusted_names: list[str]
    are_types: bool
    population_count: int
    gate_count: int
    transport_axes: dict[str, list[str]]
    settings: dict[str, Any]


def _select_transport_axes(
    arrows: pd.DataFrame, states: pd.DataFrame, markers: list[str], scale: np.ndarray
) -> list[str]:
    """Return the marker that best predicts where another changes, and then that other one.

    The latter is that of the largest of the significant `states`, or else of the longest arrows.
    """
    starts, changes = (
        arrows[[f"{prefix}_{marker}" for marker in markers]].fillna(0).to_numpy() / scale
        for prefix in ("start", "change")
    )
    vertical = int((arrows.mass.to_numpy() @ changes**2).argmax())
    if len(states):
        vertical = markers.index(states.feature.iloc[0])
    strengths = np.abs(compute_correlations(starts, changes[:, [vertical]])[:, 0])
    strengths[vertical] = -1
    return [markers[strengths.argmax()], markers[vertical]]


def _build_tissue_table(comparison: GroupComparison, samples: pd.DataFrame) -> pd.DataFrame:
    """Return the cells of one image of each class, or of each half of a numeric outcome.

    It is the image with the median enrichment of the most significant pair of populations.
    """
    pair, values = comparison.colocalization.iloc[0], comparison.sample_colocalization
    values = values[(values.population == pair.population) & (values.neighbor == pair.neighbor)]
    samples = samples.assign(value=values.log2_enrichment.to_numpy()).dropna(subset="label")
    strata = samples.label
    if pd.api.types.is_numeric_dtype(strata):
        strata = strata.rank(method="first") > len(strata) / 2
    clouds, cells = comparison.clouds, []
    names = np.array(comparison.stats.populations.names, object)
    populations = comparison.stats.point_populations
    for _, rows in samples.sort_values("value").groupby(strata):
        index = rows.index[rows.value.count() // 2]
        order = make_rng(comparison.options.seed, "tissue cells").permutation(clouds.sizes[index])
        points = clouds.offsets[index] + np.sort(order[:MAX_TISSUE_CELLS])
        x, y = clouds.positions[points].T[:2]
        columns = {"x": x, "y": y, "population": names[populations[points]]}
        cells.append(pd.DataFrame({"name": clouds.names[index], **columns}))
    return pd.concat(cells, ignore_index=True)


def select_requested_columns(
    metadata: Mapping[str, np.ndarray], requested: list[str]
) -> ReportColumns:
    """Show only the `requested` columns, since the page has no map to color by the others."""
    return ReportColumns({name: metadata[name] for name in requested if name in metadata}, [])


def summarize_comparison(comparison: GroupComparison, columns: ReportColumns) -> ComparisonSummary:
    """Collect the tables of `comparison`. The table `samples` gains the shown `columns`."""
    samples, populations = comparison.samples, comparison.stats.populations
    tests = {"abundance": comparison.abundance, "state": comparison.state}
    tables = {
        "populations": comparison.populations,
        "population_profiles": comparison.profiles,
        "samples": samples.assign(
            **{
                f"{name}_column" if name in samples else name: values
                for name, values in columns.shown.items()
            }
        ),
        "sample_abundance": comparison.sample_abundance,
        "sample_state": comparison.sample_state,
    }
    if comparison.clouds.positions is not None:
        tests["colocalization"] = comparison.colocalization
        tables["sample_colocalization"] = comparison.sample_colocalization
        tables["tissue_cells"] = _build_tissue_table(comparison, samples)
    significant = {name: table[table.p_adjusted <= ALPHA] for name, table in tests.items()}

    transport_axes = {}
    if comparison.clouds.dimension:
        tables["transport"], tables["transport_cells"] = comparison.transport_tables
        for contrast, arrows in comparison.transport.groupby("contrast", sort=False):
            states = significant["state"][significant["state"].contrast == contrast]
            transport_axes[contrast] = _select_transport_axes(
                arrows, states, populations.marker_names, populations.scale
            )

    models, levels = comparison.models, []
    if not pd.api.types.is_numeric_dtype(samples.label):
        _, indices, predictor = models[0].contrast
        reference = samples.label[indices[predictor.argmin()]]
        levels = list(dict.fromkeys([reference, *comparison.outcome.output_names]))
    return ComparisonSummary(
        tables=tables | tests,
        significant=significant,
        outcome_name=comparison.outcome_name,
        levels=levels,
        paired_contrasts=[model.contrast.name for model in models if model.is_paired],
        adjusted_names=comparison.adjusted_names,
        are_types=populations.are_types,
        population_count=populations.population_count,
        gate_count=len(populations.names) - populations.population_count,
        transport_axes=transport_axes,
        settings=comparison.options._asdict(),
    )
