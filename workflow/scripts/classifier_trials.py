from wasserlearn._workflow.job import job_context
from wasserlearn.estimators.classifier import WassersteinClassifier
from wasserlearn.evaluation.learning_curves import run_trials
from wasserlearn.evaluation.methods import make_classifier_method, select_tested_samples
from wasserlearn.io.store.arrays import save_arrays

with job_context(snakemake):
    params = snakemake.params
    label_rate = float(snakemake.wildcards.rate)
    model = WassersteinClassifier.load(snakemake.input[0])
    is_tested = select_tested_samples(model.features_)
    method = make_classifier_method(
        model.features_, model.design_, len(model.classes_), model.get_params(), is_tested
    )
    trials = run_trials(
        method, model.codes_, model.design_, label_rate, params.trials, params.seed, is_tested
    )
    k = model.features_.graph.n_neighbors
    save_arrays(snakemake.output[0], **trials, classes=model.classes_, method="classifier", k=k)
