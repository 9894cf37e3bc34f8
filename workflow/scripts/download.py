import os
from pathlib import Path

from wasserlearn._workflow.job import job_context
from wasserlearn.datasets.download import download_file

with job_context(snakemake):
    download_path = Path("downloads", snakemake.wildcards.key)
    download_file(snakemake.params.url, download_path, snakemake.params.sha256)
    link_path = Path(snakemake.output[0])
    link_path.symlink_to(os.path.relpath(download_path.resolve(), link_path.parent.resolve()))
