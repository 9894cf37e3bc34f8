"""The steps of `classify`, `regress` and the workflow's `learn` job."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from wasserlearn.commands.annotations import (
    SampleAnnotations,
    check_has_labels,
    get_requested_columns,
    load_annotations,
    summarize_input,
)
from wasserlearn.commands.embedding import (
    PrecomputedEmbedding,
    fit_embedding,
    get_estimator_parameters,
)
from wasserlearn.commands.messages import build_run_info, print_fitted_pose, print_notes
from wasserlearn.commands.output import stage_results, write_tables
from wasserlearn.data.clouds import Clouds
from wasserlearn.errors import capture_warnings
from wasserlearn.estimators.registry import ESTIMATORS
from wasserlearn.estimators.supervised import SupervisedEstimator
from wasserlearn.evaluation.permutation import check_permutations
from wasserlearn.io.atomic import write_atomically
from wasserlearn.io.clouds import read_all_clouds
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.results import MODEL_FILES, write_table, write_workbook
from wasserlearn.options import READ_OPTIONS, select_options
from wasserlearn.reports.models import render_model_report
from wasserlearn.reports.page import RunInfo
from wasserlearn.reports.verdict import describe_validation
from wasserlearn.summaries.columns import ReportColumns, select_model_columns
from wasserlearn.summaries.models import ModelSummary, summarize_model
from wasserlearn.summaries.pose import build_rotation_tables


class FittedStudy(NamedTuple):
    """A validated model, its clouds, and what its report says about them."""

    model: SupervisedEstimator
    clouds: Clouds
    report_columns: ReportColumns
    run_info: RunInfo


def fit_study(
    method: str,
    clouds: Clouds,
    options: Mapping[str, Any],
    notes: list[str],
    precomputed: PrecomputedEmbedding | None = None,
) -> FittedStudy:
    """Read the labels, then fit and validate `ESTIMATORS[method]`. Warnings extend `notes`."""
    with capture_warnings(notes):
        annotations = load_annotations(clouds, options, ESTIMATORS[method].outcome_type)
        input_summary = summarize_input(clouds, annotations)
        print(input_summary, flush=True)
        requested_columns = get_requested_columns(options, annotations.column_names, clouds)
        model = _fit_and_validate(method, clouds, annotations, options, precomputed)
    report_columns = select_model_columns(model, clouds, requested_columns)
    notes.extend(report_columns.notes)
    run_info = build_run_info(options, options["clouds"], input_summary, notes)
    return FittedStudy(model, clouds, report_columns, run_info)


def _fit_and_validate(
    method: str,
    clouds: Clouds,
    annotations: SampleAnnotations,
    options: Mapping[str, Any],
    precomputed: PrecomputedEmbedding | None,
) -> SupervisedEstimator:
    check_has_labels(annotations)
    check_permutations(options["permutations"])
    model = ESTIMATORS[method](**get_estimator_parameters(options))
    clouds.metadata = annotations.columns
    model.check_labels(clouds, annotations.labels, annotations.group_column)
    fit_embedding(model, clouds, precomputed)
    model.relabel(annotations.labels, annotations.group_column, batches=annotations.batch_column)
    model.label_column_ = annotations.label_column
    model.validate(permutations=options["permutations"])
    return model


def write_study(
    study: FittedStudy, options: Mapping[str, Any], paths: Mapping[str, Any]
) -> ModelSummary:
    """Write the `MODEL_FILES` to `paths`, and the figures' tables to its `table_directory`."""
    model, clouds = study.model, study.clouds
    explanation = model.explain(clouds)
    summary = summarize_model(model, clouds, explanation, study.report_columns, options["seed"])

    write_table(paths["predictions"], summary.predictions.table)
    write_workbook(paths["workbook"], summary.predictions.table)
    write_table(paths["features"], explanation.features)
    write_table(paths["populations"], explanation.populations)
    write_table(paths["shares"], explanation.shares)
    if options["point_scores"]:
        write_table(paths["points"], explanation.points)
    with write_atomically(paths["validation"]) as temporary_path:
        content = json.dumps(model.validation_, indent=1, ensure_ascii=False)
        temporary_path.write_text(content, "utf-8")
    rotation_tables = build_rotation_tables(model.embedding_, clouds)
    write_tables(paths["table_directory"], summary.tables | rotation_tables)

    render_model_report(summary, study.run_info).save(paths["report"])
    read_options = select_options(READ_OPTIONS, options) | {"seed": options["seed"]}
    model.set_params(n_jobs=-1, progress=False).save(paths["model"], read_options)
    return summary


def print_verdict(model: SupervisedEstimator) -> None:
    """Print the validation of `model` in one paragraph."""
    print(*describe_validation(model.validation_ or {}, model.outcome_))


def run_supervised(command: str, method: str, options: dict[str, Any]) -> None:
    """Run `command`: read the clouds, fit `ESTIMATORS[method]`, and write to `--out`."""
    notes: list[str] = []
    with capture_warnings(notes):
        read_options = ReadOptions.from_mapping(options)
        clouds = read_all_clouds(options["clouds"], read_options, progress=True)
    study = fit_study(method, clouds, options, notes)
    with stage_results(options["out"], command) as directory:
        paths = {key: directory / file_name for key, file_name in MODEL_FILES.items()}
        summary = write_study(study, options, paths | {"table_directory": directory})

    print_notes(options, notes)
    print_fitted_pose(summary.overview)
    print_verdict(study.model)
    print(
        f"Wrote {options['out'] / MODEL_FILES['predictions']}, {MODEL_FILES['report']} and "
        f"{MODEL_FILES['model']}."
    )
