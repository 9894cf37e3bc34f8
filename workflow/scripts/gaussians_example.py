from wasserlearn._workflow.job import job_context
from wasserlearn.io.results import write_table
from wasserlearn.papers.gaussians import make_example_table

with job_context(snakemake):
    params = snakemake.params
    table = make_example_table(params.cloud_count, params.seed, params.family)
    write_table(snakemake.output[0], table)
