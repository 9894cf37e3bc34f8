from wasserlearn._workflow.job import job_context
from wasserlearn.embedding.cloud_embedding import CloudEmbedding
from wasserlearn.io.store.clouds import load_clouds
from wasserlearn.io.store.study import load_embedding_state, save_blocks

with job_context(snakemake):
    embedding = CloudEmbedding(
        **snakemake.params.embedding, n_jobs=snakemake.threads, progress=True
    )
    embedding.set_state(load_embedding_state(snakemake.input.embedding))
    clouds = load_clouds([snakemake.input.clouds])
    save_blocks(snakemake.output[0], embedding.transform_blocks(clouds) if clouds else {})
