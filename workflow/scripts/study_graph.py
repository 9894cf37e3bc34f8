from wasserlearn._workflow.job import job_context
from wasserlearn._workflow.knn_graph import build_graph
from wasserlearn.io.store.study import load_blocks, save_graph

with job_context(snakemake):
    search_results = load_blocks(snakemake.input)
    graph, k = build_graph(search_results, snakemake.wildcards.k, snakemake.params.kernel)
    save_graph(snakemake.output[0], graph, k)
