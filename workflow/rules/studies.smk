# The rules of each study under `studies` in the config.
# Jobs that use every core have a `priority`; the single-threaded jobs then run in parallel.

STUDY_TARGETS = [get_study_targets(name) for name in STUDIES]


rule read_chunk:
    """Read one chunk of the source, and sample a point cloud from each mesh."""
    input:
        get_study_source,
    output:
        "results/studies/{study}/clouds/{chunk}.npz",
    log:
        "results/logs/{study}/clouds_{chunk}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        read_options=get_read_options,
        source_version=lambda wildcards: get_source_version(STUDIES[wildcards.study]["source"]),
        chunk_count=lambda wildcards: CHUNK_COUNTS[wildcards.study],
        seed=SEED,
        code_hash=get_code_hash("read_chunk"),
    script:
        "../scripts/read_chunk.py"


rule study_items:
    """Match the labels to the clouds, and select one example cloud per class."""
    input:
        clouds=get_cloud_chunks,
        labels=lambda wildcards: STUDIES[wildcards.study]["labels"] or [],
    output:
        labels="results/studies/{study}/items.csv",
        examples=report_table("{study}_examples"),
    log:
        "results/logs/{study}/items.log",
    priority: 2  # reports errors in the labels before the slow embedding jobs
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        options=get_label_options,
        columns=get_study_param("columns"),
        method=get_estimator_name,
        labels_version=lambda wildcards: get_source_version(STUDIES[wildcards.study]["labels"]),
        code_hash=get_code_hash("study_items"),
    script:
        "../scripts/study_items.py"


rule fit_embedding:
    input:
        get_cloud_chunks,
    output:
        embedding="results/studies/{study}{subdirectory}/embedding.npz",
        reference="results/studies/{study}{subdirectory}/reference.npz",
    log:
        "results/logs/{study}{subdirectory}/reference.log",
    priority: 1
    conda:
        CONDA_ENVIRONMENT
    threads: lambda wildcards: 1 if is_small_source(get_study_source(wildcards)) else 2
    params:
        embedding=get_embedding_params,
        code_hash=get_code_hash("fit_embedding"),
    script:
        "../scripts/fit_embedding.py"


rule embed_chunk:
    input:
        clouds="results/studies/{study}/clouds/{chunk}.npz",
        embedding="results/studies/{study}{subdirectory}/embedding.npz",
    output:
        "results/studies/{study}{subdirectory}/embedding/{chunk}.npz",
    log:
        "results/logs/{study}{subdirectory}/embedding_{chunk}.log",
    priority: 1
    conda:
        CONDA_ENVIRONMENT
    threads: lambda wildcards: max(1, CORE_COUNT // CHUNK_COUNTS[wildcards.study])
    params:
        embedding=get_embedding_params,
        code_hash=get_code_hash("embed_chunk"),
    script:
        "../scripts/embed_chunk.py"


rule neighbours_chunk:
    """Find the nearest neighbors of one chunk of the clouds, streaming all clouds' features."""
    input:
        get_embedding_chunks,
    output:
        "results/studies/{study}/neighbours_k{k}/{chunk}.npz",
    log:
        "results/logs/{study}/neighbours_k{k}_{chunk}.log",
    priority: 1
    conda:
        CONDA_ENVIRONMENT
    threads: lambda wildcards: max(1, CORE_COUNT // get_search_count(wildcards))
    params:
        chunk_count=get_search_count,
        code_hash=get_code_hash("neighbours_chunk"),
    script:
        "../scripts/neighbours_chunk.py"


rule study_graph:
    input:
        get_neighbor_chunks,
    output:
        "results/studies/{study}/graph_k{k}.npz",
    log:
        "results/logs/{study}/graph_k{k}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        kernel=get_study_param("kernel"),
        code_hash=get_code_hash("study_graph"),
    script:
        "../scripts/study_graph.py"


rule study_trials:
    input:
        graph="results/studies/{study}/graph_k{k}.npz",
        labels="results/studies/{study}/items.csv",
        models=get_classifier_models,
    output:
        "results/studies/{study}/trials/laplace_k{k}_rate{rate}.npz",
    log:
        "results/logs/{study}/laplace_k{k}_rate{rate}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        trials=get_study_param("trials"),
        p=get_study_param("p"),
        seed=SEED,
        code_hash=get_code_hash("study_trials"),
    script:
        "../scripts/study_trials.py"


rule learn:
    """Run `wasserlearn classify` or `regress` on the precomputed embedding."""
    input:
        unpack(get_estimator_embedding),
        clouds=get_cloud_chunks,
        labels="results/studies/{study}/items.csv",
    output:
        predictions=report_table("{study}_predictions"),
        workbook="results/tables/{study}_predictions.xlsx",
        validation=report_file("results/tables/{study}_validation.json", "{study}_validation"),
        features=report_table("{study}_features"),
        populations=report_table("{study}_populations"),
        shares=report_table("{study}_population_shares"),
        table_directory=directory("results/reports/{study}"),
        model="results/studies/{study}/model.npz",
        report=report_file("results/reports/{study}.html", "{study}_report"),
    log:
        "results/logs/{study}/learn.log",
    priority: 1
    conda:
        CONDA_ENVIRONMENT
    threads: 16
    params:
        options=get_command_options,
        method=get_estimator_name,
        code_hash=get_code_hash("learn"),
    script:
        "../scripts/learn.py"


rule explore:
    """Run `wasserlearn explore` on the precomputed embedding."""
    input:
        unpack(get_estimator_embedding),
        clouds=get_cloud_chunks,
    output:
        report="results/explore/{study}/report.html",
        map="results/explore/{study}/map.csv",
        neighbours="results/explore/{study}/neighbours.csv",
    log:
        "results/logs/{study}/explore.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 16
    params:
        options=get_explore_options,
        code_hash=get_code_hash("explore"),
    script:
        "../scripts/explore.py"


rule compare:
    """Run `wasserlearn compare`, which needs no embedding."""
    input:
        clouds=get_cloud_chunks,
        labels=lambda wildcards: STUDIES[wildcards.study]["labels"] or [],
    output:
        report="results/compare/{study}/report.html",
        populations="results/compare/{study}/populations.csv",
        abundance="results/compare/{study}/abundance.csv",
        state="results/compare/{study}/state.csv",
    log:
        "results/logs/{study}/compare.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 16
    params:
        options=get_compare_options,
        code_hash=get_code_hash("compare"),
    script:
        "../scripts/compare.py"


rule point_scores:
    input:
        clouds=get_cloud_chunks,
        model="results/studies/{study}/model.npz",
    output:
        get_table_path("{study}_point_scores"),
    log:
        "results/logs/{study}/point_scores.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        method=get_estimator_name,
        code_hash=get_code_hash("point_scores"),
    script:
        "../scripts/point_scores.py"


rule regressor_trials:
    input:
        "results/studies/{study}/model.npz",
    output:
        report_table("{study}_r2"),
    log:
        "results/logs/{study}/r2.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        label_rates=get_study_param("label_rates"),
        trials=get_study_param("trials"),
        seed=SEED,
        code_hash=get_code_hash("regressor_trials"),
    script:
        "../scripts/regressor_trials.py"


rule classifier_trials:
    input:
        "results/studies/{study}/model.npz",
    output:
        "results/studies/{study}/trials/classifier_rate{rate}.npz",
    log:
        "results/logs/{study}/classifier_rate{rate}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        trials=get_study_param("trials"),
        seed=SEED,
        code_hash=get_code_hash("classifier_trials"),
    script:
        "../scripts/classifier_trials.py"


rule pointnet:
    """The checkpoints are not declared as outputs, so that Snakemake keeps a killed job's."""
    input:
        embedding="results/studies/{study}/embedding.npz",
        clouds=get_cloud_chunks,
        labels="results/studies/{study}/items.csv",
        models=get_classifier_models,
    output:
        "results/studies/{study}/trials/pointnet_rate{rate}.npz",
    log:
        "results/logs/{study}/pointnet_rate{rate}.log",
    conda:
        TORCH_CONDA_ENVIRONMENT
    threads: 8
    params:
        settings=get_study_param("pointnet"),
        embedding=get_embedding_params,
        seed=SEED,
        code_hash=get_code_hash("pointnet"),
    script:
        "../scripts/pointnet.py"


rule study_accuracy:
    input:
        unpack(get_accuracy_inputs),
    output:
        accuracy=report_table("{study}_accuracy"),
        classes=report_table("{study}_classes"),
        confusion=report_table("{study}_confusion"),
        quoted=report_table("{study}_quoted"),
    log:
        "results/logs/{study}/accuracy.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        quoted=get_study_param("quoted"),
        code_hash=get_code_hash("study_accuracy"),
    script:
        "../scripts/study_accuracy.py"


rule study_recipes:
    """Compare the default classifier with the paper's method and with its own ablations."""
    input:
        model="results/studies/{study}/model.npz",
        labels="results/studies/{study}/items.csv",
        graph=get_smallest_k_graph,
    output:
        report_table("{study}_recipes"),
    log:
        "results/logs/{study}/recipes.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 4
    params:
        settings=get_study_param("comparison"),
        seed=SEED,
        code_hash=get_code_hash("study_recipes"),
    script:
        "../scripts/study_recipes.py"


rule study_mesh:
    input:
        lambda wildcards: get_source_path(get_mesh_source(wildcards)),
    output:
        report_table("{study}_mesh"),
    log:
        "results/logs/{study}/mesh.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        source_version=lambda wildcards: get_source_version(get_mesh_source(wildcards)),
        code_hash=get_code_hash("study_mesh"),
    script:
        "../scripts/study_mesh.py"
