from wasserlearn._workflow.job import job_context
from wasserlearn.commands.embedding import PrecomputedEmbedding
from wasserlearn.commands.supervised import fit_study, print_verdict, write_study
from wasserlearn.io.store.clouds import load_clouds, load_notes
from wasserlearn.io.store.study import load_blocks, load_embedding_state

with job_context(snakemake):
    inputs = snakemake.input
    options = snakemake.params.options | {"n_jobs": snakemake.threads}
    clouds = load_clouds(inputs.clouds)
    embedding = PrecomputedEmbedding(
        load_embedding_state(inputs.embedding), load_blocks(inputs.rows)
    )
    study = fit_study(
        snakemake.params.method, clouds, options, load_notes(inputs.clouds), embedding
    )
    write_study(study, options, snakemake.output)
    print_verdict(study.model)
