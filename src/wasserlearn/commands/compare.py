"""`wasserlearn compare`, and the workflow's `compare` job."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wasserlearn.analysis.comparison import compare_groups
from wasserlearn.commands.annotations import (
    check_has_labels,
    get_requested_columns,
    load_annotations,
    summarize_input,
)
from wasserlearn.commands.messages import build_run_info, print_notes
from wasserlearn.commands.output import stage_results, write_tables
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.errors import capture_warnings
from wasserlearn.io.clouds import read_all_clouds
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.reports.comparisons import describe_comparison, render_comparison_report
from wasserlearn.summaries.comparisons import select_requested_columns, summarize_comparison


def run_comparison(
    output_directory: Path, clouds: Clouds, options: Mapping[str, Any], notes: list[str]
) -> None:
    """Compare the groups of `clouds`, and write the results. Warnings extend `notes`."""
    with capture_warnings(notes):
        annotations = load_annotations(clouds, options, Outcome)
        input_summary = summarize_input(clouds, annotations)
        print(input_summary, flush=True)
        check_has_labels(annotations)
        requested_columns = get_requested_columns(options, annotations.column_names, clouds)
        label_column = annotations.label_column or "label"
        clouds.metadata = annotations.columns | {label_column: annotations.labels}
        comparison = compare_groups(
            clouds,
            label_column,
            annotations.group_column,
            batches=annotations.batch_column,
            covariates=options["covariates"] and list(map(str, options["covariates"])),
            reference_level=options["reference_level"],
            arcsinh=options["arcsinh"],
            standardize=options["standardize"],
            n_jobs=options["n_jobs"],
            progress=True,
            random_state=options["seed"],
        )
    columns = select_requested_columns(annotations.columns, requested_columns)
    summary = summarize_comparison(comparison, columns)
    run_info = build_run_info(options, options["clouds"], input_summary, notes)
    with stage_results(output_directory, "compare") as directory:
        write_tables(directory, summary.tables)
        if options["assignments"]:
            write_tables(directory, {"assignments": comparison.assignments})
        render_comparison_report(summary, run_info).save(directory / "report.html")

    print_notes(options, notes)
    print(*describe_comparison(summary), sep="\n")


def run(options: dict[str, Any]) -> None:
    """Read the clouds, compare their groups, and write to `--out`."""
    notes: list[str] = []
    with capture_warnings(notes):
        clouds = read_all_clouds(
            options["clouds"], ReadOptions.from_mapping(options), progress=True
        )
    run_comparison(options["out"], clouds, options, notes)
    print(f"Wrote {options['out'] / 'report.html'}, abundance.csv and state.csv.")
