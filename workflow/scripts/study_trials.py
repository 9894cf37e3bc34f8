from wasserlearn._workflow.job import job_context
from wasserlearn._workflow.trial_design import load_trial_design
from wasserlearn.data.outcomes.class_labels import encode_labels
from wasserlearn.evaluation.learning_curves import make_laplace_method, run_trials
from wasserlearn.io.results import read_result
from wasserlearn.io.store.arrays import save_arrays
from wasserlearn.io.store.study import load_graph

with job_context(snakemake):
    params = snakemake.params
    label_rate = float(snakemake.wildcards.rate)
    graph, k = load_graph(snakemake.input.graph)
    items = read_result(snakemake.input.labels)
    classes, codes = encode_labels(items.label.to_numpy(str), len(items))
    design = load_trial_design(items, snakemake.input.models)
    method = make_laplace_method(graph, len(classes), params.p)
    trials = run_trials(method, codes, design, label_rate, params.trials, params.seed)
    save_arrays(snakemake.output[0], **trials, classes=classes, method="laplace", k=k)
