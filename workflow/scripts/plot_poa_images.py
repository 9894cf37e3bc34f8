from wasserlearn._workflow.job import job_context
from wasserlearn.io.results import read_result
from wasserlearn.io.shapes.images import read_images
from wasserlearn.papers.poa_figures import plot_image_loops
from wasserlearn.plots.style import save_figure

with job_context(snakemake):
    images, _ = read_images(str(snakemake.input.source), snakemake.params.pattern)
    save_figure(plot_image_loops(read_result(snakemake.input.table), images), snakemake.output)
