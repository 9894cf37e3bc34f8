"""Selection of the summary that matches a result of the library."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wasserlearn.analysis.comparison import GroupComparison
from wasserlearn.descriptors.items import as_clouds
from wasserlearn.embedding.blocks.abundances import AbundanceBlock
from wasserlearn.errors import InputError
from wasserlearn.estimators.exploration import Exploration
from wasserlearn.estimators.supervised import SupervisedEstimator
from wasserlearn.observables.poa import POA
from wasserlearn.summaries.columns import (
    ReportColumns,
    resolve_report_columns,
    select_item_columns,
    select_model_columns,
)
from wasserlearn.summaries.comparisons import (
    ComparisonSummary,
    select_requested_columns,
    summarize_comparison,
)
from wasserlearn.summaries.explorations import ExplorationSummary, summarize_exploration
from wasserlearn.summaries.models import ModelSummary, summarize_model
from wasserlearn.summaries.queries import QuerySummary, summarize_queries
from wasserlearn.summaries.spaces import SpaceSummary, get_node_attributes, summarize_space

Summary = ComparisonSummary | ExplorationSummary | ModelSummary | QuerySummary | SpaceSummary
ColumnNames = str | Sequence[str] | None


def summarize_result(
    result: Any, data: Any, new: bool, report_columns: ColumnNames
) -> tuple[Summary, ReportColumns]:
    """Return the summary for the arguments of `report`, and the columns that it selected."""
    if isinstance(result, Exploration):
        clouds = result.clouds
        requested = resolve_report_columns(report_columns, clouds.metadata)
        columns = select_item_columns(clouds.metadata, clouds.names, requested)
        return summarize_exploration(result, columns), columns
    if isinstance(result, GroupComparison):
        metadata = {} if data is None else as_clouds(data).metadata
        columns = select_requested_columns(
            metadata, resolve_report_columns(report_columns, metadata)
        )
        return summarize_comparison(result, columns), columns
    if data is None:
        raise InputError("This result needs its data too, as in report(model, clouds).")
    if isinstance(result, POA):
        return _summarize_poa(result, data, report_columns)
    return _summarize_estimator(result, data, new, report_columns)


def _summarize_poa(
    poa: POA, space: Any, report_columns: ColumnNames
) -> tuple[Summary, ReportColumns]:
    names = poa.nodes_ or list(space.index if hasattr(space, "columns") else range(len(space)))
    attributes = get_node_attributes(space)
    requested = resolve_report_columns(report_columns, attributes)
    columns = select_item_columns(attributes, names, requested)
    return summarize_space(poa, space, names, columns), columns


def _summarize_estimator(
    model: SupervisedEstimator, data: Any, new: bool, report_columns: ColumnNames
) -> tuple[Summary, ReportColumns]:
    embedding = model.embedding_
    clouds = as_clouds(data, embedding.preprocessor_)
    requested = resolve_report_columns(report_columns, clouds.metadata)
    if new:
        subject_column = model.design_.group_column
        columns = select_item_columns(clouds.metadata, clouds.names, requested, subject_column)
        return summarize_queries(model, clouds, columns), columns

    has_sizes = model.sizes_.any()  # format 1 did not store them
    if clouds.names != model.names_ or (
        has_sizes and not np.array_equal(clouds.sizes, model.sizes_)
    ):
        raise InputError("These are not the fitted clouds. For new ones, pass new=True.")
    if not model.validation_:
        model.validate()
    explanation = model.explain(clouds) if embedding.find_block(AbundanceBlock) else None
    columns = select_model_columns(model, clouds, requested)
    return summarize_model(model, embedding.match_columns(clouds), explanation, columns), columns
