# LOT against the Hellinger-Kantorovich embedding, on classes that differ only in total mass.

UNEQUAL_MASS_TARGETS = [get_figure_paths("unequal_mass")] if config["unequal_mass"] else []


rule unequal_mass:
    output:
        report_table("unequal_mass"),
    log:
        "results/logs/unequal_mass.log",
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        settings=config["unequal_mass"],
        seed=SEED,
        code_hash=get_code_hash("unequal_mass"),
    script:
        "../scripts/unequal_mass.py"
