from wasserlearn._workflow.job import job_context
from wasserlearn.io.results import read_result, write_table
from wasserlearn.papers.poa_experiments import compute_distortion_table, load_entry_space

with job_context(snakemake):
    settings = snakemake.params.settings
    embedding = read_result(snakemake.input.observables).drop(columns="name").to_numpy()
    _, tree = load_entry_space("", settings)
    bin_width = settings["tree"]["bin_width"]
    table = compute_distortion_table(embedding, tree, bin_width, snakemake.params.seed)
    write_table(snakemake.output[0], table)
