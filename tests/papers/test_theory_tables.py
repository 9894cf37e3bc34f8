"""The tables of `snakemake theory`, at the configured sizes, agree with the papers' theorems."""

import numpy as np
import pandas as pd
import pytest
import yaml
from support import ROOT, run_workflow


def is_decreasing_within_groups(table, group_columns, value_column="error"):
    groups = table.groupby(group_columns)[value_column]
    return all(values.is_monotonic_decreasing for _, values in groups)


@pytest.mark.slow
def test_theory_tables_converge_and_respect_their_bounds(tmp_path):
    # A single test, so that parallel test workers do not each run the workflow.
    settings = yaml.safe_load((ROOT / "config.yaml").read_text())["theory"]
    settings["scales"]["runs"] = 1  # no assertion depends on its noise

    run_workflow(tmp_path, {"theory": settings}, "theory")

    tables = {
        name: pd.read_csv(tmp_path / f"results/tables/theory_{name}.csv") for name in settings
    }
    assert is_decreasing_within_groups(tables["energy"], ["family", "p"])
    final_errors = tables["energy"].query("family == 'translations'").groupby("p").error.last()
    assert (final_errors < 0.05).all()
    assert is_decreasing_within_groups(tables["minimisers"], "p")
    convergent_cases = tables["laplacian"].query("case != 'samples, fixed'")
    assert is_decreasing_within_groups(convergent_cases, ["case", "p"])
    assert tables["rates"].w2_over_rate.max() < 1

    mean_gaps = tables["consistency"].groupby(["quantity", "n"], as_index=False).mean()
    assert is_decreasing_within_groups(mean_gaps, "quantity", "value")
    for name in ("stability", "consistency", "heterogeneous"):
        assert tables[name].eval("0 < value <= bound + 1e-9").all()
    # By Kantorovich duality, the bound of Theorem 5.1 is an equality.
    exact_rows = tables["stability"].query("quantity.str.startswith('Mean')")
    assert np.allclose(exact_rows.value, exact_rows.bound, rtol=0, atol=1e-9)
