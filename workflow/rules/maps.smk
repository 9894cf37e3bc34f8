# Two-dimensional maps of the embedded clouds, by classical scaling and by POA.

MAP_TARGETS = [get_figure_paths(f"{name}_map") for name in STUDIES]


rule study_map:
    input:
        features=get_embedding_chunks,
        labels="results/studies/{study}/items.csv",
    output:
        report_table("{study}_map"),
    log:
        "results/logs/{study}/map.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        map=config["map"],
        method=get_estimator_name,
        seed=SEED,
        code_hash=get_code_hash("study_map"),
    script:
        "../scripts/study_map.py"


if GAUSSIANS:
    MAP_TARGETS.append(get_figure_paths("gaussians_map"))

    rule gaussians_map:
        output:
            report_table("gaussians_map"),
        log:
            "results/logs/gaussians_map.log",
        conda:
            CONDA_ENVIRONMENT
        threads: 1
        params:
            cloud_count=GAUSSIANS["example_size"],
            family=GAUSSIANS["family"],
            map=config["map"],
            seed=SEED,
            code_hash=get_code_hash("gaussians_map"),
        script:
            "../scripts/gaussians_map.py"
