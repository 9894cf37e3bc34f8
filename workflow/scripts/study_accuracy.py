import pandas as pd

from wasserlearn._workflow.job import job_context
from wasserlearn.evaluation.trial_tables import (
    build_accuracy_table,
    build_class_table,
    build_confusion_table,
)
from wasserlearn.io.results import write_table
from wasserlearn.io.store.arrays import load_arrays

with job_context(snakemake):
    output = snakemake.output
    trials = list(map(load_arrays, snakemake.input.trials))
    write_table(output.accuracy, build_accuracy_table(trials))
    write_table(output.classes, build_class_table(trials))
    write_table(output.confusion, build_confusion_table(load_arrays(snakemake.input.confusion)))
    quoted = pd.DataFrame(snakemake.params.quoted, columns=["name", "label_rate", "accuracy"])
    write_table(output.quoted, quoted)
