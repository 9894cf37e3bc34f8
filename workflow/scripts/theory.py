from pkgutil import resolve_name

from wasserlearn._workflow.job import job_context
from wasserlearn.io.results import write_table

with job_context(snakemake):
    params = snakemake.params
    compute_table = resolve_name(f"wasserlearn.{params.function}")
    write_table(snakemake.output[0], compute_table(params.settings, params.seed))
