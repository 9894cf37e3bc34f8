from pkgutil import resolve_name

from wasserlearn._workflow.job import job_context
from wasserlearn.io.results import read_result
from wasserlearn.plots.style import save_figure

with job_context(snakemake):
    plot_function = resolve_name(f"wasserlearn.{snakemake.params.function}")
    tables = map(read_result, snakemake.input)
    save_figure(plot_function(*tables), snakemake.output)
