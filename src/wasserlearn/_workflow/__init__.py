"""Support code for the Snakemake workflow.

Under `--sdm conda` the host has only Snakemake, so the modules that the Snakefile imports may use
only the standard library and Snakemake's own dependencies.
"""
