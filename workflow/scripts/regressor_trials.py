from wasserlearn._workflow.job import job_context
from wasserlearn.estimators.regressor import WassersteinRegressor
from wasserlearn.evaluation.methods import compute_r2_curve
from wasserlearn.io.results import write_table

with job_context(snakemake):
    params = snakemake.params
    model = WassersteinRegressor.load(snakemake.input[0])
    table = compute_r2_curve(
        model.features_,
        model.values_,
        model.design_,
        model.get_params(),
        params.label_rates,
        params.trials,
        params.seed,
    )
    write_table(snakemake.output[0], table)
