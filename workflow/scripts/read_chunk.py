from wasserlearn._workflow.job import job_context
from wasserlearn.errors import capture_warnings
from wasserlearn.io.clouds import read_chunk
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.store.clouds import save_clouds

with job_context(snakemake):
    params = snakemake.params
    chunk_index = int(snakemake.wildcards.chunk)
    warning_messages = []
    with capture_warnings(warning_messages):
        read_options = ReadOptions(**params.read_options, seed=params.seed)
        clouds = read_chunk(snakemake.input[0], chunk_index, params.chunk_count, read_options)
    save_clouds(snakemake.output[0], clouds, warning_messages)
