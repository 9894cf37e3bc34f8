from wasserlearn._workflow.job import job_context
from wasserlearn.io.results import write_table
from wasserlearn.io.store.arrays import load_arrays
from wasserlearn.papers.gaussian_trials import evaluate_run_graphs

with job_context(snakemake):
    graphs = load_arrays(snakemake.input[0])
    label_rate = float(snakemake.wildcards.rate)
    write_table(snakemake.output[0], evaluate_run_graphs(graphs, label_rate, snakemake.params.seed))
