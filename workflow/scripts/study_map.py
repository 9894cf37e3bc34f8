from wasserlearn._workflow.job import job_context
from wasserlearn.analysis.maps import build_cloud_map
from wasserlearn.io.results import read_result, write_table
from wasserlearn.io.store.study import load_blocks

with job_context(snakemake):
    params = snakemake.params
    items = read_result(snakemake.input.labels)
    features = load_blocks(snakemake.input.features)["transport"]
    table = build_cloud_map(features, items.name, params.seed, **params.map)
    outcome_column = "value" if params.method == "regressor" else "label"
    write_table(snakemake.output[0], table.assign(**{outcome_column: items.label}))
