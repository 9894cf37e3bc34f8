"""The public function that builds the report of any result."""

from collections.abc import Callable, Sequence
from typing import Any

from wasserlearn.reports.comparisons import render_comparison_report
from wasserlearn.reports.explorations import render_exploration_report
from wasserlearn.reports.models import render_model_report, render_query_report
from wasserlearn.reports.page import Report, RunInfo
from wasserlearn.reports.spaces import render_space_report
from wasserlearn.summaries.comparisons import ComparisonSummary
from wasserlearn.summaries.dispatch import summarize_result
from wasserlearn.summaries.explorations import ExplorationSummary
from wasserlearn.summaries.models import ModelSummary
from wasserlearn.summaries.queries import QuerySummary
from wasserlearn.summaries.spaces import SpaceSummary

_RENDERERS: dict[type, Callable[[Any, RunInfo], Report]] = {
    ComparisonSummary: render_comparison_report,
    ExplorationSummary: render_exploration_report,
    ModelSummary: render_model_report,
    QuerySummary: render_query_report,
    SpaceSummary: render_space_report,
}


def report(
    result: Any,
    data: Any = None,
    *,
    new: bool = False,
    report_columns: str | Sequence[str] | None = None,
) -> Report:
    """Build the HTML page that the commands write.

    Parameters
    ----------
    result : Exploration, GroupComparison, WassersteinClassifier, WassersteinRegressor or POA
        An estimator must be fitted. A classifier or regressor that has no `validation_` is
        validated first, unless `new` is set.
    data : clouds or metric space, optional
        The data that `result` was fitted on, in any form that its `fit` takes. It is required,
        except for an `Exploration`, and for a `GroupComparison` without `report_columns`.
    new : bool, default=False
        Whether `data` are new clouds. The page is then that of `wasserlearn predict`.
    report_columns : str or sequence of str, optional
        Metadata columns or node attributes to show unredacted. By default the page has only the
        columns that the analysis uses, and categories that several subjects share.

    Returns
    -------
    report : Report
        The page, and the tables behind its figures. A notebook displays it.

    Examples
    --------
    >>> from wasserlearn import explore
    >>> page = report(explore([[[0.0]], [[2.0]], [[1.0]], [[3.5]]]))
    >>> page.tables["map"].order.tolist()
    [1, 3, 2, 4]
    """
    summary, columns = summarize_result(result, data, new, report_columns)
    return _RENDERERS[type(summary)](summary, RunInfo(notes=columns.notes))
