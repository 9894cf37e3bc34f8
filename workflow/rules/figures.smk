# The figures, and the placement of figures and tables in `snakemake --report`.

import yaml

REPORT_DIRECTORY = PROJECT_DIRECTORY / "workflow/report"
FIGURE_TEMPLATES = yaml.safe_load((REPORT_DIRECTORY / "figures.yaml").read_text("utf-8"))
TABLE_SPECS = yaml.safe_load((REPORT_DIRECTORY / "tables.yaml").read_text("utf-8"))


def format_figure_spec(template_key, name=""):
    """Return an entry of figures.yaml with `name`, that of a study or space, substituted."""
    spec = dict(FIGURE_TEMPLATES[template_key])
    for field in spec.keys() & {"title", "caption"}:
        spec[field] = spec[field].format(name=name)
    spec["tables"] = [get_table_path(table.format(name=name)) for table in spec.get("tables", [])]
    return spec


def build_figure_specs():
    """Map the file stem of every figure that the config can produce to its specification."""
    specs = {}
    for key in FIGURE_TEMPLATES:
        if "{study}" in key:
            specs |= {key.format(study=name): format_figure_spec(key, name) for name in STUDIES}
        elif not key.startswith("poa:"):
            specs.setdefault(key, format_figure_spec(key))
    for name, space in SPACES.items():
        kind = get_space_kind(space)
        if kind == "file" and name in ("yeast", "diseasome"):  # Figure 1 of the POA paper
            kind = "network"
        specs[f"poa_{name}"] = format_figure_spec(f"poa:{kind}", name)
    return specs


FIGURE_SPECS = build_figure_specs()


def get_figure_caption(wildcards):
    figure_name = wildcards.get("figure") or f"poa_{wildcards.space}"
    return FIGURE_SPECS[figure_name]["caption"]


def get_plot_function(wildcards):
    return FIGURE_SPECS[wildcards.figure]["draw"]


def add_to_report(path, caption_name, label, figure_pattern):
    """Flag an output for the report, in the section of the figure named by `figure_pattern`."""

    def get_figure_spec(wildcards):
        return FIGURE_SPECS[figure_pattern.format(**wildcards)]

    return report(
        path,
        caption=str(REPORT_DIRECTORY / f"{caption_name}.rst"),
        category=lambda wildcards: get_figure_spec(wildcards)["category"],
        subcategory=lambda wildcards: get_figure_spec(wildcards)["title"],
        labels={"Item": label},
    )


def report_figure(name):
    """Return a figure's PDF and PNG outputs, with the PNG flagged for the report."""
    pdf_path, png_path = get_figure_paths(name)
    return [pdf_path, add_to_report(png_path, "figure", "Figure", name)]


def report_file(path, table_key):
    """Flag `path` for the report, as the entry `table_key` of tables.yaml specifies."""
    spec = TABLE_SPECS[table_key]
    caption_name = "tables/" + re.sub("[{}]", "", table_key)
    return add_to_report(path, caption_name, spec["label"], spec.get("figure", table_key))


def report_table(name):
    """Return a table's CSV output, flagged for the report."""
    return report_file(get_table_path(name), name)


rule plot:
    """Draw any figure whose only inputs are tables."""
    input:
        lambda wildcards: FIGURE_SPECS[wildcards.figure]["tables"],
    output:
        report_figure("{figure}"),
    log:
        "results/logs/plots/{figure}.log",
    wildcard_constraints:
        figure=make_regex_union(name for name, spec in FIGURE_SPECS.items() if "draw" in spec),
    priority: 2  # so that the first figures appear early in a long run
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        function=get_plot_function,
        caption=get_figure_caption,
        code_hash=lambda wildcards: get_dispatch_code_hash("plot", get_plot_function(wildcards)),
    script:
        "../scripts/plot.py"
