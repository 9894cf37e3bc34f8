from wasserlearn._workflow.job import job_context
from wasserlearn.analysis.maps import build_cloud_map
from wasserlearn.embedding.lot import LinearOT
from wasserlearn.io.results import write_table
from wasserlearn.papers.gaussians import sample_run

with job_context(snakemake):
    params = snakemake.params
    clouds, labels = sample_run(params.cloud_count, 0, params.seed, params.family)
    features = LinearOT(n_jobs=snakemake.threads).fit_transform(clouds)
    table = build_cloud_map(features, range(params.cloud_count), params.seed, **params.map)
    write_table(snakemake.output[0], table.assign(label=labels))
