"""The report of a comparison of groups."""

from typing import NamedTuple

import pandas as pd

from wasserlearn.reports.comparison_figures import (
    plot_effects,
    plot_sample_values,
    plot_tissue,
    plot_transport_map,
)
from wasserlearn.reports.encoding import Json
from wasserlearn.reports.figures import plot_population_profiles
from wasserlearn.reports.page import MAX_LISTED_ROWS, Report, RunInfo, render_page
from wasserlearn.summaries.comparisons import MAX_TISSUE_CELLS, ComparisonSummary

_MAX_FIGURES = 6  # of one kind


class _TestKind(NamedTuple):
    """The columns of a table of tests and of its samples' values, and their titles."""

    keys: list[str]
    effect_column: str
    effect_title: str
    value_column: str
    value_title: str


_TEST_KINDS = {
    "abundance": _TestKind(
        ["population"], "log2_fold_change", "Fold change (log2)", "share", "Share of the sample"
    ),
    "state": _TestKind(
        ["feature", "population"], "difference", "Difference in the median", "median", "Median"
    ),
    "colocalization": _TestKind(
        ["neighbor", "population"],
        "difference",
        "Difference in enrichment (log2)",
        "log2_enrichment",
        "Enrichment (log2)",
    ),
}
_KEY_SEPARATORS = {"state": " in ", "colocalization": " with "}


def _label_tests(summary: ComparisonSummary, name: str) -> pd.DataFrame:
    """Return the rows to show of the table `name`: all for abundance, else the significant ones."""
    kind, significant = _TEST_KINDS[name], summary.significant[name]
    table = summary.tables[name] if name == "abundance" else significant
    markers = summary.tables["populations"].set_index("population").markers
    separator = _KEY_SEPARATORS.get(name, "")
    table = table.assign(
        title=[separator.join(keys) for keys in table[kind.keys].to_numpy()],
        markers=table.population.map(markers),
        effect=table[kind.effect_column],
        is_significant=table.index.isin(significant.index),
    )
    return table.dropna(subset="effect").reset_index(drop=True)


def describe_comparison(summary: ComparisonSummary) -> list[str]:
    """Return a sentence on each kind of test that was made, with its first significant row."""
    sentences = []
    for name, significant in summary.significant.items():
        if len(significant):
            top = _label_tests(summary, name).iloc[0]
            title = top.title if summary.are_types else f"{top.title} ({top.markers})"
            count = f"{len(significant)} changes, led by" if len(significant) > 1 else "one change,"
            sentences.append(
                f"{name.capitalize()}: {count} {title}, which is "
                f"{'higher' if top.effect > 0 else 'lower'} ({top.contrast})."
            )
        elif summary.tables[name].p_value.notna().any():
            sentences.append(f"{name.capitalize()}: no significant change.")
    return sentences


def _plot_tests(summary: ComparisonSummary, name: str, tests: pd.DataFrame) -> dict[str, Json]:
    """Plot the effects of `tests`, and the samples' values in the first few."""
    if tests.empty:
        return {}
    kind, shown = _TEST_KINDS[name], tests[:MAX_LISTED_ROWS]
    if summary.tables[name].contrast.nunique() > 1:
        shown = shown.assign(title=shown.title + ", " + shown.contrast)
    figures = {name: plot_effects(shown, kind.effect_title)}

    samples = summary.tables["samples"]
    details = samples.drop(columns=["subject", "label"]).astype(str).agg(", ".join, axis=1)
    samples = samples[["name", "subject", "label"]].assign(tooltip=details).dropna(subset="label")
    values = summary.tables[f"sample_{name}"].drop_duplicates(["name", *kind.keys])
    for index, test in tests.drop_duplicates(kind.keys)[:_MAX_FIGURES].iterrows():
        rows = values[(values[kind.keys] == test[kind.keys]).all(axis=1)]
        table = samples.merge(rows[["name"]].assign(value=rows[kind.value_column])).dropna()
        is_paired = test.contrast in summary.paired_contrasts
        figures[f"{name} {index}"] = plot_sample_values(
            table, summary.levels, is_paired, summary.outcome_name, kind.value_title
        )
    return figures


def render_comparison_report(summary: ComparisonSummary, run_info: RunInfo) -> Report:
    """Render the page of `compare`."""
    tables, figures = summary.tables, {}
    populations = tables["populations"].population.tolist()
    if len(profiles := tables["population_profiles"].dropna()):
        figures["profiles"] = plot_population_profiles(profiles)
    tests = {name: _label_tests(summary, name) for name in summary.significant}
    for name, table in tests.items():
        figures |= _plot_tests(summary, name, table)
    contrasts = list(summary.transport_axes)[:_MAX_FIGURES]
    for contrast in contrasts:
        figures[f"transport {contrast}"] = plot_transport_map(
            tables["transport"][tables["transport"].contrast == contrast],
            tables["transport_cells"],
            summary.transport_axes[contrast],
            populations,
        )
    cells = tables.get("tissue_cells", pd.DataFrame(columns=["name"]))
    image_names = cells.name.unique().tolist()
    for name in image_names[:_MAX_FIGURES]:
        figures[f"tissue {name}"] = plot_tissue(cells[cells.name == name], populations)
    context = {
        "summary": summary,
        "settings": summary.settings,
        "headline": describe_comparison(summary),
        "tests": tests,
        "test_kinds": _TEST_KINDS,
        "transport_contrasts": contrasts,
        "image_names": image_names,
        "max_figures": _MAX_FIGURES,
        "max_tissue_cells": MAX_TISSUE_CELLS,
    }
    return Report(render_page("comparison.html", run_info, context, {"figures": figures}), tables)
