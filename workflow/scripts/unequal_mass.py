from wasserlearn._workflow.job import job_context
from wasserlearn.io.results import write_table
from wasserlearn.papers.unequal_mass import compute_mass_accuracy_table

with job_context(snakemake):
    params = snakemake.params
    table = compute_mass_accuracy_table(params.settings, params.seed, snakemake.threads)
    write_table(snakemake.output[0], table)
