"""`wasserlearn explore`, and the workflow's `explore` job."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wasserlearn.commands.annotations import get_requested_columns, summarize_input
from wasserlearn.commands.embedding import (
    PrecomputedEmbedding,
    fit_embedding,
    get_estimator_parameters,
)
from wasserlearn.commands.messages import build_run_info, print_fitted_pose, print_notes
from wasserlearn.commands.output import stage_results, write_tables
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import normalize_name
from wasserlearn.data.privacy import is_same_column
from wasserlearn.errors import capture_warnings
from wasserlearn.estimators.base import CloudEstimator
from wasserlearn.estimators.exploration import (
    Exploration,
    check_batches,
    check_distance_matrix_size,
)
from wasserlearn.io.clouds import read_all_clouds
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.tables.metadata import read_metadata
from wasserlearn.reports.explorations import describe_exploration, render_exploration_report
from wasserlearn.summaries.columns import select_item_columns
from wasserlearn.summaries.explorations import summarize_exploration
from wasserlearn.summaries.pose import build_rotation_tables


def _load_batch_column(clouds: Clouds, options: Mapping[str, Any]) -> str | None:
    """Return the option `batch`, or None for "none".

    A study with both `metadata` and `labels` may have that column only among its `labels`. It is
    then added to the metadata of `clouds`.
    """
    if options["batch"] is None or normalize_name(options["batch"]) == "none":
        return None
    column = str(options["batch"])
    if options.get("labels") and not any(is_same_column(name, column) for name in clouds.metadata):
        table = read_metadata(options["labels"], clouds.names, options["name_column"])
        clouds.metadata |= {name: table[name] for name in table if is_same_column(name, column)}
    return column


def run_exploration(
    output_directory: Path,
    clouds: Clouds,
    options: Mapping[str, Any],
    notes: list[str],
    precomputed: PrecomputedEmbedding | None = None,
) -> None:
    """Explore `clouds`, and write the tables and the report. Warnings extend `notes`."""
    is_exact = options["distances"] == "exact"
    if options["distances"]:
        check_distance_matrix_size(clouds, is_exact, options["transport"])
    input_summary = summarize_input(clouds)
    print(input_summary, flush=True)

    estimator = CloudEstimator(**get_estimator_parameters(options))
    with capture_warnings(notes):
        if metadata_path := options["metadata"]:
            clouds.metadata |= read_metadata(metadata_path, clouds.names, options["name_column"])
        batch_column = _load_batch_column(clouds, options)
        check_batches(clouds, batch_column)
        requested_columns = get_requested_columns(options, clouds.metadata, clouds)
        fit_embedding(estimator, clouds, precomputed)
        exploration = Exploration(estimator, clouds, batch_column)
        distances = exploration.distances(is_exact) if options["distances"] else None
    subject_column = str(options.get("group") or "")  # only a study has this option
    columns = select_item_columns(clouds.metadata, clouds.names, requested_columns, subject_column)
    notes.extend(columns.notes)

    summary = summarize_exploration(exploration, columns, options["seed"])
    tables = summary.tables | build_rotation_tables(estimator.embedding_, clouds)
    if distances is not None:
        tables["distances"] = distances.reset_index(allow_duplicates=True)
    run_info = build_run_info(options, options["clouds"], input_summary, notes)
    with stage_results(output_directory, "explore") as directory:
        write_tables(directory, tables)
        render_exploration_report(summary, run_info).save(directory / "report.html")

    print_notes(options, notes)
    print_fitted_pose(summary.overview)
    map_description = f"The map explains {exploration.kept:.0%} of the squared distances."
    print(*describe_exploration(summary), map_description)


def run(options: dict[str, Any]) -> None:
    """Read and explore the clouds, and write to `--out`."""
    notes: list[str] = []
    with capture_warnings(notes):
        read_options = ReadOptions.from_mapping(options)
        clouds = read_all_clouds(options["clouds"], read_options, progress=True)
    run_exploration(options["out"], clouds, options, notes)
    print(f"Wrote {options['out'] / 'report.html'} and map.csv.")
