from wasserlearn._workflow.job import job_context
from wasserlearn.io.results import write_table
from wasserlearn.papers.gaussians import compare_lot_with_exact

with job_context(snakemake):
    params = snakemake.params
    cloud_count = int(snakemake.wildcards.n)
    table = compare_lot_with_exact(
        cloud_count, params.runs, params.label_rates, params.seed, params.family, snakemake.threads
    )
    write_table(snakemake.output[0], table)
