from wasserlearn._workflow.job import job_context
from wasserlearn.io.results import read_results, write_table

with job_context(snakemake):
    write_table(snakemake.output[0], read_results(snakemake.input))
