"""The report of the principal observables of a metric space."""

from typing import Any

import numpy as np

from wasserlearn.reports.encoding import encode_map, encode_panel
from wasserlearn.reports.page import Report, RunInfo, render_page
from wasserlearn.summaries.spaces import SpaceSummary

SPURIOUS_SPLIT_MESSAGE = (
    "An observable only splits nearly equal distances in two. The groups that it shows are not in "
    "the data: use classical scaling instead."
)


def render_space_report(summary: SpaceSummary, run_info: RunInfo) -> Report:
    """Render the page of `poa`."""
    is_graph = summary.adjacency is not None
    second_axis_title = "PO2" if "PO2" in summary.tables["observables"] else ""
    panels = [
        encode_panel("Principal observables", summary.observables, ["PO1", second_axis_title]),
        encode_panel("Classical scaling", summary.scaling, ["Component 1", "Component 2"]),
    ]
    script_data = encode_map(summary.names, panels, _get_color_columns(summary), summary.adjacency)
    script_data |= {"isGraph": is_graph, "drawsEdges": summary.draws_edges}
    context = {
        "summary": summary,
        "item": "node" if is_graph else "item",
        "items": "nodes" if is_graph else "items",
        "item_count": len(summary.names),
        "settings": summary.settings,
        "spurious_split_message": SPURIOUS_SPLIT_MESSAGE,
    }
    return Report(render_page("space.html", run_info, context, script_data), summary.tables)


def _get_color_columns(summary: SpaceSummary) -> list[tuple[str, Any]]:
    """Return the observables, the metadata and any node degrees, with `color_column` first."""
    observables = summary.tables["observables"].drop(columns="name")
    columns = [*observables.items(), *summary.metadata.items()]
    columns.sort(key=lambda column: column[0] != summary.color_column)
    if summary.adjacency is not None:
        columns.append(("Degree", np.diff(summary.adjacency.indptr).astype(float)))
    return columns
