"""`wasserlearn poa`."""

from typing import Any

from wasserlearn.analysis.maps import build_edge_table
from wasserlearn.commands.messages import build_run_info, print_notes
from wasserlearn.commands.output import stage_results, write_tables
from wasserlearn.commands.spaces import load_space, run_poa, summarize_space_input
from wasserlearn.errors import capture_warnings
from wasserlearn.plots.observables import plot_embedding
from wasserlearn.plots.style import save_figure
from wasserlearn.reports.spaces import SPURIOUS_SPLIT_MESSAGE, render_space_report


def run(options: dict[str, Any]) -> None:
    """Fit POA to the space in a file, and write the tables, a plot and the report to `--out`."""
    notes: list[str] = []
    with capture_warnings(notes):
        space_file, _ = load_space(options["file"], options)
    input_summary = summarize_space_input(space_file)
    print(input_summary, flush=True)

    summary = run_poa(space_file, options, options["seed"], options["n_jobs"], notes)
    tables = summary.tables
    run_info = build_run_info(options, options["file"], input_summary, notes)
    with stage_results(options["out"], "poa") as directory:
        write_tables(directory, tables)
        render_space_report(summary, run_info).save(directory / "report.html")
        edges = build_edge_table(space_file.space)
        figure = plot_embedding(tables["observables"], edges, scaling=tables["scaling"])
        save_figure(figure, [directory / "observables.pdf", directory / "observables.png"])

    print_notes(options, notes)
    if summary.is_spuriously_bimodal:
        print(SPURIOUS_SPLIT_MESSAGE)
    variances = ", ".join(f"{variance:.6g}" for variance in tables["variances"].variance)
    print(f"Variances {variances}. Wrote observables.csv and report.html in {options['out']}.")
