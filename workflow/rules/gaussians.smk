# The Gaussian experiment: Figures 2 and 3 of the Laplace learning paper.

GAUSSIANS = config["gaussians"]
GAUSSIAN_TARGETS = []
GAUSSIAN_CLOUDS_PER_THREAD = 1600

if GAUSSIANS:
    GAUSSIAN_TARGETS += [
        get_figure_paths(f"gaussians_{kind}") for kind in ("clouds", "accuracy", "map")
    ]

    rule gaussians_example:
        output:
            report_table("gaussians_clouds"),
        log:
            "results/logs/gaussians_example.log",
        priority: 2
        conda:
            CONDA_ENVIRONMENT
        threads: 1
        params:
            cloud_count=GAUSSIANS["example_size"],
            family=GAUSSIANS["family"],
            seed=SEED,
            code_hash=get_code_hash("gaussians_example"),
        script:
            "../scripts/gaussians_example.py"

    rule gaussians_graphs:
        output:
            "results/gaussians/graphs_n{n}.npz",
        log:
            "results/logs/gaussians/graphs_n{n}.log",
        conda:
            CONDA_ENVIRONMENT
        threads: lambda wildcards: 1 + int(wildcards.n) // GAUSSIAN_CLOUDS_PER_THREAD
        params:
            runs=GAUSSIANS["runs"],
            family=GAUSSIANS["family"],
            seed=SEED,
            code_hash=get_code_hash("gaussians_graphs"),
        script:
            "../scripts/gaussians_graphs.py"

    rule gaussians_trials:
        input:
            "results/gaussians/graphs_n{n}.npz",
        output:
            "results/gaussians/accuracy_n{n}_rate{rate}.csv",
        log:
            "results/logs/gaussians/accuracy_n{n}_rate{rate}.log",
        conda:
            CONDA_ENVIRONMENT
        threads: 1
        params:
            seed=SEED,
            code_hash=get_code_hash("gaussians_trials"),
        script:
            "../scripts/gaussians_trials.py"

    rule gaussians_accuracy:
        input:
            expand(
                "results/gaussians/accuracy_n{n}_rate{rate}.csv",
                n=sorted(GAUSSIANS["sizes"]),
                rate=sorted(GAUSSIANS["label_rates"]),
            ),
        output:
            report_table("gaussians_accuracy"),
        log:
            "results/logs/gaussians_accuracy.log",
        conda:
            CONDA_ENVIRONMENT
        threads: 1
        params:
            code_hash=get_code_hash("stack_tables"),
        script:
            "../scripts/stack_tables.py"


if GAUSSIANS and GAUSSIANS["exact"]:
    GAUSSIAN_TARGETS += [get_table_path("gaussians_exact_w2")]

    rule gaussians_exact:
        output:
            "results/gaussians/exact_n{n}.csv",
        log:
            "results/logs/gaussians/exact_n{n}.log",
        conda:
            CONDA_ENVIRONMENT
        threads: 8
        params:
            runs=GAUSSIANS["exact"]["runs"],
            label_rates=sorted(GAUSSIANS["label_rates"]),
            family=GAUSSIANS["family"],
            seed=SEED,
            code_hash=get_code_hash("gaussians_exact"),
        script:
            "../scripts/gaussians_exact.py"

    rule gaussians_exact_w2:
        input:
            expand("results/gaussians/exact_n{n}.csv", n=sorted(GAUSSIANS["exact"]["sizes"])),
        output:
            report_table("gaussians_exact_w2"),
        log:
            "results/logs/gaussians_exact_w2.log",
        conda:
            CONDA_ENVIRONMENT
        threads: 1
        params:
            code_hash=get_code_hash("stack_tables"),
        script:
            "../scripts/stack_tables.py"
