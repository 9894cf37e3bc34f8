from wasserlearn._workflow.job import job_context
from wasserlearn.analysis.maps import build_variance_table
from wasserlearn.commands.spaces import make_poa
from wasserlearn.io.results import write_table
from wasserlearn.papers.poa_experiments import compute_line_table

with job_context(snakemake):
    params = snakemake.params
    poa = make_poa(params.settings, params.seed, snakemake.threads)
    curves = compute_line_table(poa, params.settings["line"], params.seed)
    write_table(snakemake.output.curves, curves)
    write_table(snakemake.output.variances, build_variance_table(poa))
