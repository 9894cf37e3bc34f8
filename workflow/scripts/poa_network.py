from wasserlearn._workflow.job import job_context
from wasserlearn.analysis.maps import build_edge_table, build_layout_table
from wasserlearn.commands.messages import build_run_info
from wasserlearn.commands.spaces import run_poa, summarize_space_input
from wasserlearn.errors import capture_warnings
from wasserlearn.io.results import write_table
from wasserlearn.papers.poa_experiments import load_entry_space
from wasserlearn.reports.spaces import render_space_report

with job_context(snakemake):
    settings = snakemake.params.settings
    seed = snakemake.params.seed
    source_path = str(snakemake.input.source)
    notes = []
    with capture_warnings(notes):
        space_file, full_space = load_entry_space(source_path, settings)
    input_summary = summarize_space_input(space_file)
    print(input_summary, *notes, sep="\n")

    summary = run_poa(space_file, settings, seed, snakemake.threads, notes)
    tables = summary.tables | {
        "layout": build_layout_table(full_space, seed),
        "edges": build_edge_table(full_space),
    }
    for name, table in tables.items():
        write_table(snakemake.output[name], table)
    run_info = build_run_info(settings, source_path, input_summary, notes)
    render_space_report(summary, run_info).save(snakemake.output.report)
