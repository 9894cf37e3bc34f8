# The input, parameter and target functions of the rules in studies.smk.

from math import ceil

from wasserlearn._workflow.chunks import choose_chunk_count, is_small_source
from wasserlearn.options import (
    COMPARE_OPTIONS,
    EMBEDDING_OPTIONS,
    LABEL_OPTIONS,
    READ_OPTIONS,
    STUDY_OPTIONS,
    select_options,
)

# The size of a download is unknown when the DAG is built.
URL_CHUNK_COUNT = 4
# Each neighbor search reads the features of all clouds, so there are fewer searches than chunks.
CHUNKS_PER_SEARCH = 3
# A search rounds k up to a multiple of this, so that graphs with similar k share one search.
SEARCH_K_MULTIPLE = 16
# These methods write their command's output directory, and have no learning curve.
COMMAND_METHODS = {"explore", "compare"}


def resolve_chunk_count(study):
    if study["chunks"] != "auto":
        return study["chunks"]
    if is_url(study["source"]):
        return URL_CHUNK_COUNT
    return choose_chunk_count(get_source_path(study["source"]))


CHUNK_COUNTS = {name: resolve_chunk_count(study) for name, study in STUDIES.items()}


def get_study_param(key):
    """Return a `params` function that looks up `key` in the job's study."""
    return lambda wildcards: STUDIES[wildcards.study][key]


def get_read_options(wildcards):
    return select_options(READ_OPTIONS, STUDIES[wildcards.study])


def get_label_options(wildcards):
    return select_options(LABEL_OPTIONS, STUDIES[wildcards.study])


def get_study_source(wildcards):
    return get_source_path(STUDIES[wildcards.study]["source"])


def get_mesh_source(wildcards):
    study = STUDIES[wildcards.study]
    return study["mesh_source"] or study["source"]


def get_chunk_paths(study_name, subdirectory):
    directory = f"results/studies/{study_name}{subdirectory}"
    return [f"{directory}/{chunk}.npz" for chunk in range(CHUNK_COUNTS[study_name])]


def get_cloud_chunks(wildcards):
    return get_chunk_paths(wildcards.study, "/clouds")


def get_embedding_chunks(wildcards):
    return get_chunk_paths(wildcards.study, "/embedding")


def get_search_count(wildcards):
    return ceil(CHUNK_COUNTS[wildcards.study] / CHUNKS_PER_SEARCH)


def get_neighbor_chunks(wildcards):
    search_k = SEARCH_K_MULTIPLE  # k="auto" is at most 15
    if wildcards.k != "auto":
        search_k *= ceil(int(wildcards.k) / SEARCH_K_MULTIPLE)
    directory = f"results/studies/{wildcards.study}/neighbours_k{search_k}"
    return [f"{directory}/{chunk}.npz" for chunk in range(get_search_count(wildcards))]


def get_estimator_subdirectory(study_name):
    """Return the subdirectory of the estimator's embedding: "" or "/classifier".

    The top-level embedding serves `laplace` and the map. The estimator shares it if the study
    uses an estimator at all, and its `reference` is the estimator's own, the barycenter.
    """
    study = STUDIES[study_name]
    estimator_methods = {"classifier", "regressor", "explore"} & set(study["methods"])
    uses_estimator = estimator_methods or study["comparison"]
    return "" if uses_estimator and study["reference"] == "barycenter" else "/classifier"


def get_embedding_params(wildcards):
    """Return the `CloudEmbedding` parameters: the estimator's, or those of `laplace` alone."""
    study = STUDIES[wildcards.study]
    params = select_options(EMBEDDING_OPTIONS, study)
    if wildcards.get("subdirectory", "") == get_estimator_subdirectory(wildcards.study):
        return params
    return params | {"reference": study["reference"], "blocks": ["transport"]}


def get_estimator_embedding(wildcards):
    subdirectory = get_estimator_subdirectory(wildcards.study)
    return {
        "embedding": f"results/studies/{wildcards.study}{subdirectory}/embedding.npz",
        "rows": get_chunk_paths(wildcards.study, f"{subdirectory}/embedding"),
    }


def get_estimator_name(wildcards):
    return "regressor" if "regressor" in STUDIES[wildcards.study]["methods"] else "classifier"


def get_classifier_models(wildcards):
    """Return a list of the study's classifier, or an empty one if `methods` omits it."""
    has_classifier = "classifier" in STUDIES[wildcards.study]["methods"]
    return [f"results/studies/{wildcards.study}/model.npz"] if has_classifier else []


def get_command_options(wildcards):
    """Return the options of the `classify` or `regress` command that equals the job's study."""
    study = STUDIES[wildcards.study]
    return select_options(STUDY_OPTIONS, study) | {
        "point_scores": False,  # the rule `point_scores` writes them
        "clouds": get_study_source(wildcards),
        "k": "auto" if isinstance(study["k"], list) else study["k"],  # a list is for `laplace`
        "seed": SEED,
    }


def get_explore_options(wildcards):
    study = STUDIES[wildcards.study]
    metadata_path = study["metadata"] or study["labels"]
    return get_command_options(wildcards) | {
        "metadata": metadata_path,
        "version": get_source_version(metadata_path),
    }


def get_compare_options(wildcards):
    study = STUDIES[wildcards.study]
    return select_options(COMPARE_OPTIONS, study) | {
        "clouds": get_study_source(wildcards),
        "seed": SEED,
        "version": get_source_version(study["labels"]),
    }


def get_k_values(study_name):
    k = STUDIES[study_name]["k"]
    return sorted(k) if isinstance(k, list) else [k]


def get_smallest_k_graph(wildcards):
    return f"results/studies/{wildcards.study}/graph_k{get_k_values(wildcards.study)[0]}.npz"


def get_trial_paths(study_name, label_rates):
    """Return the trial files, ordered by the study's `methods`, then by k, then by label rate."""
    laplace_variants = [f"laplace_k{k}" for k in get_k_values(study_name)]
    return [
        f"results/studies/{study_name}/trials/{variant}_rate{rate}.npz"
        for method in STUDIES[study_name]["methods"]
        if method not in COMMAND_METHODS
        for variant in (laplace_variants if method == "laplace" else [method])
        for rate in sorted(label_rates)
    ]


def get_accuracy_inputs(wildcards):
    study = STUDIES[wildcards.study]
    return {
        "trials": get_trial_paths(wildcards.study, study["label_rates"]),
        "confusion": get_trial_paths(wildcards.study, [study["confusion_rate"]])[0],
    }


def get_study_targets(study_name):
    study = STUDIES[study_name]
    methods = study["methods"]
    targets = [
        f"results/{method}/{study_name}/report.html" for method in methods if method in COMMAND_METHODS
    ]
    if set(methods) <= COMMAND_METHODS:
        return targets
    if "regressor" in methods:
        figure_kinds = ["r2", "map"]
    else:
        figure_kinds = ["examples", "accuracy", "confusion", "map"]
        if study["comparison"]:
            figure_kinds.append("recipes")
    for kind in figure_kinds:
        targets += get_figure_paths(f"{study_name}_{kind}")
    if "classifier" in methods or "regressor" in methods:
        targets.append(get_table_path(f"{study_name}_predictions"))
    if study["point_scores"]:
        targets.append(get_table_path(f"{study_name}_point_scores"))
    return targets
