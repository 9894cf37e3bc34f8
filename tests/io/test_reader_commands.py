"""The readers' options and messages, through the command and the workflow."""

import numpy as np
import pandas as pd
import pytest
from io_support import format_rows, write_file
from support import run_cli, run_workflow

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("chunk_count", [1, 4])
def test_workflow_rejects_a_label_coordinate_at_any_chunk_count(tmp_path, rng, chunk_count):
    for index in range(4):
        content = format_rows(rng.random((5, 2)), line_suffix=f" {index // 2}")
        write_file(tmp_path / f"a/{index}.txt", content)
    config = {"studies": {"a": {"source": "a", "chunks": chunk_count}}}

    output = run_workflow(tmp_path, config, "results/tables/a_map.csv", expect_success=False)

    assert "Column '3' is constant in each cloud, like a label. Set `columns`" in output


def test_poa_requires_and_reports_the_meaning_of_edge_weights(tmp_path):
    write_file(tmp_path / "g.csv", "from,to,weight\na,b,4\nb,c,1\n")
    arguments = ["poa", "g.csv", "--components", 1, "--out", "out"]

    assert "set --strength to weight" in run_cli(*arguments, cwd=tmp_path, expect_success=False)
    output = run_cli(*arguments, "--strength", "weight", cwd=tmp_path)
    assert "reciprocals of the strength 'weight'" in output
    assert np.allclose(np.diff(pd.read_csv(tmp_path / "out/observables.csv").PO1), [0.25, 1])
    output = run_cli(
        *arguments, "--length", "weight", "--components", 5, cwd=tmp_path, expect_success=False
    )
    assert "--components 5 is more than" in output


def test_poa_command_and_workflow_give_equal_observables(tmp_path):
    write_file(tmp_path / "a.csv", "source,target\nx,007\n007,=y\n=y,z\nfar,away\n")
    write_file(tmp_path / "masses.csv", "name,mass\nz,1\nx,3\n007,0\n=y,0\n")
    expected = "name,PO1\nx,-0.75\n007,0.25\n'=y,1.25\nz,2.25\n"
    arguments = ["poa", "a.csv", "--out", "out"]

    output = run_cli(*arguments, cwd=tmp_path, expect_success=False)
    assert "--largest-component" in output
    assert "Traceback" not in output
    assert not (tmp_path / "out").exists()

    options = ["--largest-component", "--components", 1, "--masses", "masses.csv"]
    run_cli(*arguments, *options, cwd=tmp_path)
    assert (tmp_path / "out/observables.csv").read_text() == expected
    assert (tmp_path / "out/observables.png").exists()

    spaces = dict.fromkeys(["yeast", "diseasome", "coil"]) | {
        "tree": {"tree": {"nodes": 20}, "baseline_seeds": 1},
        "line": {"components": 4, "line": {"nodes": 41}},
        "custom": {
            "source": "a.csv",
            "largest_component": True,
            "components": 1,
            "masses": "masses.csv",
        },
    }
    run_workflow(tmp_path, {"poa": spaces}, "poa")
    assert (tmp_path / "results/tables/poa_custom_observables.csv").read_text() == expected
    pair_counts = pd.read_csv(tmp_path / "results/tables/poa_tree_distortion.csv")
    assert pair_counts.POA.sum() == pair_counts.MDS.sum() == 20 * 19 / 2
