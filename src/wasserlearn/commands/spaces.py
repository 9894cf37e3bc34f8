"""The steps of `wasserlearn poa` that the workflow shares."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np

from wasserlearn.data.column_roles import normalize_name
from wasserlearn.data.seeds import make_rng
from wasserlearn.errors import InputError, capture_warnings, format_list
from wasserlearn.io.graphs.spaces import SpaceFile, check_graph_size, read_space
from wasserlearn.io.tables.metadata import read_masses, read_metadata
from wasserlearn.observables.inputs import largest_component
from wasserlearn.observables.poa import POA
from wasserlearn.summaries.columns import resolve_report_columns, select_item_columns
from wasserlearn.summaries.spaces import SpaceSummary, get_node_attributes, summarize_space


def make_poa(settings: Mapping[str, Any], seed: int, n_jobs: int, metric: str = "euclidean") -> POA:
    """Create the estimator for the command's options, or for a config entry under `poa`."""
    return POA(
        n_components=settings["components"],
        metric=metric,
        n_init=settings["n_init"],
        random_state=make_rng(seed, "poa"),
        n_jobs=n_jobs,
        progress=True,
    )


def load_space(path: str, settings: Mapping[str, Any]) -> tuple[SpaceFile, Any]:
    """Return the space to analyze, and the full space before `largest_component` is applied."""
    space_file = read_space(
        path, settings["kind"], settings["length"], settings["columns"], settings["strength"]
    )
    full_space = space_file.space
    if space_file.kind == "graph" and settings["largest_component"]:
        is_connected = len(full_space) > 0 and nx.is_connected(full_space)
        component = full_space if is_connected else largest_component(full_space)
        provenance = [*space_file.provenance, f"the largest component of {len(full_space):,} nodes"]
        space_file = SpaceFile("graph", component, list(component), provenance)
    check_graph_size(space_file.space, settings.get("graph_size"), path)
    return space_file, full_space


def summarize_space_input(space_file: SpaceFile) -> str:
    """Describe a space, and how its distances were defined, in one line."""
    first_clause = f"Read {len(space_file.names):,} items as {space_file.kind}"
    return "; ".join([first_clause, *space_file.provenance]) + "."


def _resolve_color_column(requested: object, columns: dict[str, np.ndarray]) -> str | None:
    if requested is None:
        return None
    for name in columns:
        if normalize_name(name) == normalize_name(requested):
            return name
    raise InputError(
        f"color={requested!r} is neither a node attribute nor a column of `metadata`. "
        f"Available columns: {format_list(columns, 30) or 'none'}."
    )


def run_poa(
    space_file: SpaceFile, settings: Mapping[str, Any], seed: int, n_jobs: int, notes: list[str]
) -> SpaceSummary:
    """Read the masses and the metadata, then fit and summarize POA. Warnings extend `notes`."""
    space, names = space_file.space, space_file.names
    metadata = get_node_attributes(space)
    with capture_warnings(notes):
        weights = read_masses(settings["masses"], names) if settings["masses"] else None
        if settings["metadata"]:
            metadata |= read_metadata(settings["metadata"], names)
    color_column = _resolve_color_column(settings["color"], metadata)
    requested_columns = resolve_report_columns(settings["report_columns"], metadata)
    if color_column:
        requested_columns.append(color_column)
    columns = select_item_columns(metadata, names, requested_columns)
    notes.extend(columns.notes)

    metric = "precomputed" if space_file.kind == "distances" else settings["metric"]
    poa = make_poa(settings, seed, n_jobs, metric).fit(space, sample_weight=weights)
    return summarize_space(poa, space, names, columns, color_column, seed)
