from wasserlearn._workflow.job import job_context
from wasserlearn.commands.spaces import make_poa
from wasserlearn.io.results import write_table
from wasserlearn.papers.poa_experiments import compute_image_table, load_entry_space

with job_context(snakemake):
    params = snakemake.params
    space_file, _ = load_entry_space(str(snakemake.input.source), params.settings)
    poa = make_poa(params.settings, params.seed, snakemake.threads)
    write_table(snakemake.output[0], compute_image_table(poa, space_file.space, space_file.names))
