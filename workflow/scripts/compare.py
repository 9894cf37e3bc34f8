from pathlib import Path

from wasserlearn._workflow.job import job_context
from wasserlearn.commands.compare import run_comparison
from wasserlearn.commands.output_directory import check_output_directory
from wasserlearn.io.clouds import check_all_clouds
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.store.clouds import load_clouds, load_notes

with job_context(snakemake):
    options = snakemake.params.options | {"n_jobs": snakemake.threads}
    output_directory = Path(snakemake.output.report).parent
    check_output_directory(output_directory, "compare", options, input_paths=())
    clouds = check_all_clouds(load_clouds(snakemake.input.clouds), ReadOptions(options["columns"]))
    run_comparison(output_directory, clouds, options, load_notes(snakemake.input.clouds))
