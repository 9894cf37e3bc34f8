"""`compare_groups` on cohorts with a known change, on null cohorts, and on large files."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import wasserlearn as wl
from benchmarks.cell_cohorts import CELL_TYPES, DESIGNS, make_changed_cohort, make_null_cohort
from benchmarks.large_cohort import write_cohort
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import CLI_PATH, measure_command

_CHANGED_COHORT_COUNT = 40
_NULL_COHORT_COUNT = 400
_SEED_COUNT = 5
_TABLE_NAMES = ("abundance", "state", "colocalization")


def _select_significant(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.p_adjusted <= 0.05]


def check_real_cohorts(data_directory: Path) -> None:
    """Print the first row of the table that has the known answer, for several seeds."""
    print_header("Cohort", "Seed", "First row", "Effect", "Adjusted p")
    for name, table_name in (("bcr_xl", "state"), ("nk_cmv", "abundance")):
        clouds = wl.read_clouds(data_directory / f"cohorts/{name}.npz")
        for seed in range(_SEED_COUNT):
            comparison = wl.compare_groups(clouds, "labels", random_state=seed)
            row = getattr(comparison, table_name).merge(comparison.populations).iloc[0]
            effect = row.get("difference", row.get("log2_fold_change"))
            description = f"{row.get('feature', 'abundance')} of {row.markers}"
            print_row(name, seed, description, f"{effect:+.2f}", f"{row.p_adjusted:.2g}")


def check_known_changes() -> None:
    """Count the cohorts in which the simulated change, and nothing else, is significant."""
    print_header("Change", "Five populations", "Found", "Nothing else", "The interval covers it")
    for title, fold, shift in (("A type triples", 3, 0), ("pS6 +0.5", 1, 0.5), ("pS6 +2", 1, 2)):
        counts = np.zeros(4, int)
        for seed in range(_CHANGED_COHORT_COUNT):
            type_index = seed % len(CELL_TYPES)
            rng = np.random.default_rng([seed, int(10 * shift)])
            cohort = make_changed_cohort(rng, list(CELL_TYPES)[type_index], fold, shift)
            comparison = wl.compare_groups(cohort.clouds, cohort.y)
            populations = comparison.assignments.population
            expected = populations[cohort.types == type_index].mode()[0]
            table = comparison.state.query("feature == 'pS6'") if shift else comparison.abundance
            row = table[table.population == expected].iloc[0]
            listed_count = sum(
                len(_select_significant(getattr(comparison, name))) for name in _TABLE_NAMES
            )
            is_found = row.p_adjusted <= 0.05 and row.lower > 0
            counts += [
                populations.nunique() == len(CELL_TYPES),
                is_found,
                is_found and listed_count == 1,
                row.lower <= (shift or np.log2(fold)) <= row.upper,
            ]
        print_row(title, *(f"{count} of {_CHANGED_COHORT_COUNT}" for count in counts))


def check_null_cohorts(design_name: str) -> None:
    """Print how often each table has a significant row, although the label has no effect."""
    counts: Counter[str] = Counter()
    for seed in range(_NULL_COHORT_COUNT):
        cohort = make_null_cohort(np.random.default_rng(seed), design_name)
        comparison = wl.compare_groups(cohort.clouds, cohort.y, **cohort.design, n_jobs=1)
        names = [
            name for name in _TABLE_NAMES if len(_select_significant(getattr(comparison, name)))
        ]
        counts.update([*names, "any"] if names else [])
    rates = (counts[name] / _NULL_COHORT_COUNT for name in (*_TABLE_NAMES, "any"))
    print_row(design_name, *(f"{rate:.1%}" for rate in rates))


def check_large_cohort(directory: Path) -> None:
    """Time the command on the files of `write_cohort`, and print its significant rows."""
    command = [CLI_PATH, "compare", "samples", "--labels", "labels.csv", "--out", "out"]
    seconds, gigabytes = measure_command(command, cwd=directory)
    populations, abundance, state = (
        pd.read_csv(directory / f"out/{name}.csv") for name in ("populations", "abundance", "state")
    )
    rows = _select_significant(abundance).merge(populations)
    print_header("Time", "Memory", "Populations", "Changes of abundance", "Changes of state")
    print_row(
        format_duration(seconds),
        f"{gigabytes:.1f} GB",
        len(populations),
        "; ".join(rows.markers),
        len(_select_significant(state)),
    )


def run_benchmark(data_directory: Path) -> None:
    check_real_cohorts(data_directory)
    check_known_changes()
    print_header("Null design", *map(str.capitalize, _TABLE_NAMES), "Any table")
    for design_name in DESIGNS:
        check_null_cohorts(design_name)
    with TemporaryDirectory() as directory:
        write_cohort(Path(directory))
        check_large_cohort(Path(directory))
