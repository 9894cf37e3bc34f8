from wasserlearn._workflow.job import job_context
from wasserlearn.analysis.examples import build_mesh_table
from wasserlearn.io.results import write_table
from wasserlearn.io.shapes.geometry import read_example_mesh

with job_context(snakemake):
    triangles = read_example_mesh(snakemake.input[0])
    write_table(snakemake.output[0], build_mesh_table(triangles))
