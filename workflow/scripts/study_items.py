import pandas as pd

from wasserlearn._workflow.job import job_context
from wasserlearn.analysis.examples import build_example_table
from wasserlearn.commands.annotations import load_annotations, summarize_input
from wasserlearn.data.study_design import build_study_design
from wasserlearn.estimators.registry import ESTIMATORS
from wasserlearn.io.clouds import check_all_clouds
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.results import write_table
from wasserlearn.io.store.clouds import load_clouds

with job_context(snakemake):
    params = snakemake.params
    clouds = check_all_clouds(load_clouds(snakemake.input.clouds), ReadOptions(params.columns))
    annotations = load_annotations(clouds, params.options, ESTIMATORS[params.method].outcome_type)
    print(summarize_input(clouds, annotations))
    design = build_study_design(len(clouds), annotations.columns, annotations.group_column)
    item_columns = {
        "name": clouds.names,
        "label": annotations.labels,
        "split": clouds.metadata.get("split", ""),
        "subject": design.groups,
    }
    write_table(snakemake.output.labels, pd.DataFrame(item_columns))
    write_table(snakemake.output.examples, build_example_table(clouds, annotations.labels))
