from wasserlearn._workflow.job import job_context
from wasserlearn.io.store.arrays import save_arrays
from wasserlearn.papers.gaussians import build_run_graphs

with job_context(snakemake):
    params = snakemake.params
    cloud_count = int(snakemake.wildcards.n)
    graphs = build_run_graphs(
        cloud_count, params.runs, params.seed, params.family, snakemake.threads
    )
    save_arrays(snakemake.output[0], **graphs)
