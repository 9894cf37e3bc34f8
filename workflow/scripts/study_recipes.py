from wasserlearn._workflow.job import job_context
from wasserlearn.estimators.classifier import WassersteinClassifier
from wasserlearn.io.results import read_result, write_table
from wasserlearn.io.store.study import load_graph
from wasserlearn.papers.method_comparison import compare_methods

with job_context(snakemake):
    model = WassersteinClassifier.load(snakemake.input.model)
    graph, _ = load_graph(snakemake.input.graph)
    is_training = (read_result(snakemake.input.labels).split == "train").to_numpy()
    table = compare_methods(
        model, graph, is_training, snakemake.params.settings, snakemake.params.seed
    )
    write_table(snakemake.output[0], table)
