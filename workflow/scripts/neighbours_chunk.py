from wasserlearn._workflow.job import job_context
from wasserlearn._workflow.knn_graph import search_chunk
from wasserlearn.io.store.arrays import save_arrays
from wasserlearn.io.store.study import load_blocks

with job_context(snakemake):
    features = load_blocks(snakemake.input)["transport"]
    search_results = search_chunk(
        features,
        chunk_index=int(snakemake.wildcards.chunk),
        chunk_count=snakemake.params.chunk_count,
        max_k=int(snakemake.wildcards.k),
    )
    save_arrays(snakemake.output[0], **search_results)
