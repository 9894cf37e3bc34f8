from snakemake.utils import min_version

min_version("9.14.5")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/sources.smk"
include: "workflow/rules/gaussians.smk"
include: "workflow/rules/study_functions.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/poa.smk"
include: "workflow/rules/maps.smk"
include: "workflow/rules/unequal_mass.smk"
include: "workflow/rules/theory.smk"


rule all:
    default_target: True
    input:
        GAUSSIAN_TARGETS,
        STUDY_TARGETS,
        POA_TARGETS,
        UNEQUAL_MASS_TARGETS,
        THEORY_TARGETS,


rule offline:
    input:
        UNEQUAL_MASS_TARGETS,
        THEORY_TARGETS,
        GAUSSIAN_TARGETS,
        [get_figure_paths(f"poa_{name}") for name in get_space_names("tree", "line")],


rule poa:
    input:
        POA_TARGETS,
        MAP_TARGETS,


rule theory:
    input:
        THEORY_TARGETS,


rule gaussians:
    input:
        GAUSSIAN_TARGETS,


rule studies:
    input:
        STUDY_TARGETS,


for study_name in STUDIES:

    rule:
        name:
            f"study_{study_name}"
        input:
            get_study_targets(study_name),
