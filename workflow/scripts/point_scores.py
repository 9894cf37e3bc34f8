from wasserlearn._workflow.job import job_context
from wasserlearn.estimators.registry import ESTIMATORS
from wasserlearn.io.results import write_table
from wasserlearn.io.store.clouds import load_clouds

with job_context(snakemake):
    model = ESTIMATORS[snakemake.params.method].load(snakemake.input.model)
    explanation = model.explain(load_clouds(snakemake.input.clouds))
    write_table(snakemake.output[0], explanation.points)
