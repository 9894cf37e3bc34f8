from functools import partial
from pathlib import Path

from wasserlearn._workflow.job import job_context
from wasserlearn._workflow.pointnet_input import stack_preprocessed_clouds
from wasserlearn._workflow.trial_design import load_trial_design
from wasserlearn.data.outcomes.class_labels import encode_labels
from wasserlearn.embedding.cloud_embedding import CloudEmbedding
from wasserlearn.errors import InputError
from wasserlearn.evaluation.learning_curves import run_trials
from wasserlearn.io.results import read_result
from wasserlearn.io.store.arrays import save_arrays
from wasserlearn.io.store.clouds import load_clouds
from wasserlearn.io.store.study import load_embedding_state

with job_context(snakemake):
    try:
        from wasserlearn.papers.pointnet_training import fit_predict_pointnet
    except ModuleNotFoundError as error:
        raise InputError("PointNet needs PyTorch: pip install '.[pointnet]'") from error
    params = snakemake.params
    label_rate = float(snakemake.wildcards.rate)
    embedding = CloudEmbedding(**params.embedding)
    embedding.set_state(load_embedding_state(snakemake.input.embedding))
    points = stack_preprocessed_clouds(load_clouds(snakemake.input.clouds), embedding)
    items = read_result(snakemake.input.labels)
    classes, codes = encode_labels(items.label.to_numpy(str), len(points))
    design = load_trial_design(items, snakemake.input.models)
    method = partial(
        fit_predict_pointnet,
        points,
        class_count=len(classes),
        settings=params.settings,
        seed=params.seed,
        checkpoint_directory=Path(snakemake.output[0]).parents[1] / "checkpoints",
    )
    trials = run_trials(method, codes, design, label_rate, trial_count=1, seed=params.seed)
    save_arrays(snakemake.output[0], **trials, classes=classes, method="pointnet", k=float("nan"))
