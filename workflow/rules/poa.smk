# Principal observable analysis of each space under `poa` in the config.

BASELINE_SPACES = [name for name, space in SPACES.items() if space["baseline_seeds"]]
POA_TARGETS = [get_figure_paths(f"poa_{name}") for name in SPACES]
if BASELINE_SPACES:
    POA_TARGETS.append(get_table_path("poa_baseline"))


def get_space_names(*kinds):
    return [name for name, space in SPACES.items() if get_space_kind(space) in kinds]


def get_space_source(wildcards):
    source = SPACES[wildcards.space].get("source")
    return [get_source_path(source)] if source else []


def get_space_tables(wildcards):
    return [path for key in ("masses", "metadata") if (path := SPACES[wildcards.space][key])]


def get_space_settings(wildcards):
    """Return the job's entry under `poa`, with its files' versions and its expected graph size."""
    space = SPACES[wildcards.space]
    sources = [space[key] for key in ("source", "masses", "metadata") if space.get(key)]
    return space | {
        "baseline_seeds": None,  # so that changing it reruns only `poa_comparison`
        "versions": [get_source_version(source) for source in sources],
        "graph_size": config["graph_sizes"].get(space.get("source")),
    }


rule poa_network:
    input:
        source=get_space_source,
        tables=get_space_tables,
    output:
        observables=report_table("poa_{space}_observables"),
        variances=report_table("poa_{space}_variances"),
        edges=report_table("poa_{space}_edges"),
        layout=report_table("poa_{space}_layout"),
        scaling=get_table_path("poa_{space}_scaling"),
        report="results/reports/poa_{space}.html",
    log:
        "results/logs/poa/{space}.log",
    wildcard_constraints:
        space=make_regex_union(get_space_names("file", "tree")),
    conda:
        CONDA_ENVIRONMENT
    threads: 8
    params:
        settings=get_space_settings,
        seed=SEED,
        code_hash=get_code_hash("poa_network"),
    script:
        "../scripts/poa_network.py"


rule poa_images:
    input:
        source=get_space_source,
    output:
        report_table("poa_{space}_observables"),
    log:
        "results/logs/poa/{space}.log",
    wildcard_constraints:
        space=make_regex_union(get_space_names("images")),
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        settings=get_space_settings,
        seed=SEED,
        code_hash=get_code_hash("poa_images"),
    script:
        "../scripts/poa_images.py"


rule plot_poa_images:
    """Draw Figure 2 of the POA paper, which needs the images as well as a table."""
    input:
        table=get_table_path("poa_{space}_observables"),
        source=get_space_source,
    output:
        report_figure("poa_{space}"),
    log:
        "results/logs/poa/plot_{space}.log",
    wildcard_constraints:
        space=make_regex_union(get_space_names("images")),
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        pattern=lambda wildcards: SPACES[wildcards.space]["images"],
        caption=get_figure_caption,
        code_hash=get_code_hash("plot_poa_images"),
    script:
        "../scripts/plot_poa_images.py"


rule poa_distortion:
    input:
        observables=get_table_path("poa_{space}_observables"),
    output:
        report_table("poa_{space}_distortion"),
    log:
        "results/logs/poa/distortion_{space}.log",
    wildcard_constraints:
        space=make_regex_union(get_space_names("tree")),
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        settings=get_space_settings,
        seed=SEED,
        code_hash=get_code_hash("poa_distortion"),
    script:
        "../scripts/poa_distortion.py"


rule poa_line:
    output:
        curves=report_table("poa_{space}_curves"),
        variances=report_table("poa_{space}_variances"),
    log:
        "results/logs/poa/{space}.log",
    wildcard_constraints:
        space=make_regex_union(get_space_names("line")),
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        settings=get_space_settings,
        seed=SEED,
        code_hash=get_code_hash("poa_line"),
    script:
        "../scripts/poa_line.py"


rule poa_comparison:
    """Compare our solver with the paper's, cvxpy's DCCP, on one space."""
    input:
        source=get_space_source,
    output:
        "results/poa/baseline_{space}.csv",
    log:
        "results/logs/poa/baseline_{space}.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        settings=get_space_settings,
        seed_count=lambda wildcards: SPACES[wildcards.space]["baseline_seeds"],
        code_hash=get_code_hash("poa_comparison"),
    script:
        "../scripts/poa_comparison.py"


rule poa_baseline:
    input:
        expand("results/poa/baseline_{space}.csv", space=BASELINE_SPACES),
    output:
        report_table("poa_baseline"),
    log:
        "results/logs/poa_baseline.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        code_hash=get_code_hash("stack_tables"),
    script:
        "../scripts/stack_tables.py"
