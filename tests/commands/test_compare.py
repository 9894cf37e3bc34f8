"""`wasserlearn compare` writes the library's tables, and protects its output directory."""

import numpy as np
import pandas as pd
import pytest

import wasserlearn as wl
from benchmarks.cell_cohorts import MARKERS, make_changed_cohort
from wasserlearn.io.results import OUTPUT_FILES


def test_command_writes_the_tables_of_the_library(run_main, tmp_path, rng):
    clouds, y, _, _ = make_changed_cohort(rng, "B", 3, 0, cell_count=100)
    positions = rng.random((len(clouds.points), 2))
    cells = pd.DataFrame(np.c_[clouds.points, positions], columns=[*MARKERS, "x", "y"])
    cells.assign(sample=np.repeat(clouds.names, 100)).to_csv("cells.csv", index=False)
    ages = rng.uniform(20, 80, len(y)).round(3)
    patients = [f"Surname{index // 4}{label}" for index, label in enumerate(y)]
    table = pd.DataFrame({"name": clouds.names, "status": y, "age": ages, "patient": patients})
    table.to_csv("labels.csv", index=False)
    arguments = ["compare", "cells.csv", "--labels", "labels.csv", "--covariates", "age"]
    arguments += ["--position-columns", "x,y", "--reference-level", "ill", "--out", "out"]

    output = run_main(*arguments, "--assignments")

    assert "(CD19 high), which is lower (healthy vs ill)" in output
    paths = list((tmp_path / "out").glob("[!.]*"))
    assert {path.name for path in paths} == set(OUTPUT_FILES["compare"])
    for identifier in ("Surname", f",{ages[0]},", f' {ages[0]}"'):
        assert not any(identifier in path.read_text() for path in paths)
    clouds = wl.read_clouds("cells.csv", position_columns=["x", "y"])
    table = table.set_index(table.name).loc[clouds.names]
    expected = wl.compare_groups(
        clouds, table.status, table.patient, covariates=table[["age"]], reference_level="ill"
    )
    for name in ("abundance", "state", "colocalization", "populations"):
        pd.testing.assert_frame_equal(
            pd.read_csv(f"out/{name}.csv"), getattr(expected, name), check_dtype=False
        )

    (tmp_path / "out/state.csv").write_text("edited")
    with pytest.raises(SystemExit, match=r"will not overwrite 'state\.csv'"):
        run_main(*arguments)
