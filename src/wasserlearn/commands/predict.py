"""`wasserlearn predict`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wasserlearn.commands.annotations import summarize_input
from wasserlearn.commands.messages import build_run_info, print_notes
from wasserlearn.commands.output import stage_results, write_tables
from wasserlearn.data.point_roles import NO_COLUMN
from wasserlearn.errors import capture_warnings, format_list
from wasserlearn.estimators.registry import load_model
from wasserlearn.estimators.supervised import SupervisedEstimator
from wasserlearn.io.clouds import read_all_clouds
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.results import MODEL_FILES, write_workbook
from wasserlearn.io.store.models import read_description
from wasserlearn.reports.models import render_query_report
from wasserlearn.reports.pose import describe_pose
from wasserlearn.reports.verdict import NOT_VALIDATED_MESSAGE, describe_validation
from wasserlearn.summaries.columns import resolve_report_columns, select_item_columns
from wasserlearn.summaries.pose import build_rotation_tables
from wasserlearn.summaries.queries import QuerySummary, summarize_queries


def _resolve_read_options(
    model: SupervisedEstimator, stored_options: dict[str, Any], options: Mapping[str, Any]
) -> ReadOptions:
    """Return the options that the fitted clouds were read with, overridden by `options`."""
    overrides = {name: value for name, value in options.items() if value is not None}
    if not overrides.keys() & {"columns", "obsm", "layer"}:
        overrides["preprocessor"] = model.embedding_.preprocessor_
    if not len(model.embedding_.pose_normalizer_.type_names):
        overrides["type_column"] = NO_COLUMN
    overrides["fitted_columns"] = list(getattr(model, "feature_names_in_", []))
    return ReadOptions.from_mapping(stored_options | overrides)


def _print_reliability(summary: QuerySummary) -> None:
    """Print the model's validation and pose, and any sign that they do not apply to new clouds."""
    predictions = summary.predictions
    if validation := predictions.validation:
        print("When the model was fitted:", *describe_validation(validation, predictions.outcome))
    else:
        print(NOT_VALIDATED_MESSAGE)
    if pose_description := describe_pose(summary.overview.pose):
        print(pose_description)
    if novel_names := predictions.table.name[predictions.table.novel].tolist():
        print(
            f"{len(novel_names):,} of the clouds are novel, unlike any that were fitted: "
            f"{format_list(novel_names)}. Check their units and channels."
        )
    if (shift := summary.batch_shift) and shift["differs"]:
        print(
            f"The batch as a whole differs from the fitted clouds (p = {shift['p_value']:.2g}), "
            f"most in {format_list(shift['coordinates'])}. The performance above may not hold "
            "for it."
        )


def run(options: dict[str, Any]) -> None:
    """Predict new clouds with a saved model, and write to `--out`."""
    model_path = Path(options["model"])
    if model_path.is_dir():
        model_path /= MODEL_FILES["model"]
    model = load_model(model_path).set_params(progress=True)
    read_options = _resolve_read_options(model, read_description(model_path)["reading"], options)
    notes: list[str] = []
    with capture_warnings(notes):
        clouds = read_all_clouds(options["clouds"], read_options, progress=True)
    input_summary = summarize_input(clouds)
    print(input_summary, flush=True)

    requested_columns = resolve_report_columns(options["report_columns"], clouds.metadata)
    subject_column = model.design_.group_column
    columns = select_item_columns(clouds.metadata, clouds.names, requested_columns, subject_column)
    notes.extend(columns.notes)
    summary = summarize_queries(model, clouds, columns)
    run_info = build_run_info(options, options["clouds"], input_summary, notes)
    with stage_results(options["out"], "predict") as directory:
        write_tables(directory, summary.tables | build_rotation_tables(model.embedding_, clouds))
        write_workbook(directory / "predictions.xlsx", summary.predictions.table)
        render_query_report(summary, run_info).save(directory / "report.html")

    print_notes(options, notes)
    _print_reliability(summary)
    predictions_path = options["out"] / "predictions.csv"
    print(f"Predicted {len(clouds):,} clouds. Wrote {predictions_path} and report.html.")
