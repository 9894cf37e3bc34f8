from pathlib import Path

from wasserlearn._workflow.job import job_context
from wasserlearn.commands.embedding import PrecomputedEmbedding
from wasserlearn.commands.explore import run_exploration
from wasserlearn.commands.output_directory import check_output_directory
from wasserlearn.io.store.clouds import load_clouds, load_notes
from wasserlearn.io.store.study import load_blocks, load_embedding_state

with job_context(snakemake):
    inputs = snakemake.input
    options = snakemake.params.options | {"n_jobs": snakemake.threads}
    output_directory = Path(snakemake.output.report).parent
    check_output_directory(output_directory, "explore", options, input_paths=())
    clouds = load_clouds(inputs.clouds)
    embedding = PrecomputedEmbedding(
        load_embedding_state(inputs.embedding), load_blocks(inputs.rows)
    )
    run_exploration(output_directory, clouds, options, load_notes(inputs.clouds), embedding)
