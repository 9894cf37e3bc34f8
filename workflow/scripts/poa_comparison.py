from wasserlearn._workflow.job import job_context
from wasserlearn.io.results import write_table
from wasserlearn.papers.dccp_baseline import compare_with_dccp
from wasserlearn.papers.poa_experiments import load_entry_space

with job_context(snakemake):
    params = snakemake.params
    space_file, _ = load_entry_space(str(snakemake.input.source), params.settings)
    table = compare_with_dccp(
        snakemake.wildcards.space,
        space_file.space,
        params.settings["components"],
        params.seed_count,
    )
    write_table(snakemake.output[0], table)
