# Numerical checks of the papers' theorems: one table and one figure per entry under `theory`.

THEORY = {name: settings for name, settings in (config["theory"] or {}).items() if settings}
THEORY_TARGETS = [get_figure_paths(f"theory_{name}") for name in THEORY]


def get_theory_function(wildcards):
    """Return the name, relative to the package, of the function that computes the job's table."""
    is_poa_theorem = wildcards.theorem in ("stability", "consistency", "heterogeneous")
    module_name = "stability" if is_poa_theorem else "limits"
    return f"papers.{module_name}.compute_{wildcards.theorem}_table"


def get_theory_code_hash(wildcards):
    return get_dispatch_code_hash("theory", get_theory_function(wildcards))


rule theory_table:
    output:
        report_table("theory_{theorem}"),
    log:
        "results/logs/theory/{theorem}.log",
    wildcard_constraints:
        theorem=make_regex_union(THEORY),
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        settings=lambda wildcards: THEORY[wildcards.theorem],
        function=get_theory_function,
        seed=SEED,
        code_hash=get_theory_code_hash,
    script:
        "../scripts/theory.py"
