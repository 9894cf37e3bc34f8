from wasserlearn._workflow.job import job_context
from wasserlearn.embedding.cloud_embedding import CloudEmbedding
from wasserlearn.io.store.arrays import save_arrays
from wasserlearn.io.store.clouds import load_clouds

with job_context(snakemake):
    embedding = CloudEmbedding(**snakemake.params.embedding, n_jobs=snakemake.threads)
    embedding.fit(load_clouds(snakemake.input))
    save_arrays(snakemake.output.embedding, **embedding.get_state())
    linear_embedding = embedding.get_block("transport").linear_embedding
    save_arrays(snakemake.output.reference, **linear_embedding.get_state())
