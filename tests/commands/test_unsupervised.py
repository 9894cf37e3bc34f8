"""`explore` and `poa`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import run_workflow

import wasserlearn as wl
from wasserlearn.cli import build_parser
from wasserlearn.commands.explore import run_exploration

pytestmark = pytest.mark.slow


def test_explore_command_and_workflow_tables_match(run_main, tmp_path, rng):
    sites = np.arange(24) % 2
    np.savez("clouds.npz", points=6 * np.eye(2)[sites, None] + rng.normal(size=(24, 40, 2)))
    pd.DataFrame({"name": range(24), "site": sites}).to_csv("info.csv", index=False)
    study = {"source": "clouds.npz", "metadata": "info.csv", "methods": ["explore"], "chunks": 1}

    output = run_main(
        "explore", "clouds.npz", "--metadata", "info.csv", "--distances", "exact", "--out", "out"
    )
    run_workflow(tmp_path, {"studies": {"sites": study}}, "study_sites")

    assert "'site' is most associated" in output
    table = pd.read_csv("out/map.csv")
    assert list(table) == ["name", "x", "y", "cluster", "outlier", "order"]
    assert adjusted_rand_score(sites, table.cluster) == 1
    assert pd.read_csv("out/distances.csv", index_col=0).shape == (24, 24)
    for name in ("map.csv", "associations.csv"):
        assert Path("results/explore/sites", name).read_text() == Path("out", name).read_text()
    with pytest.raises(SystemExit, match="holds results of wasserlearn explore"):
        run_main("poa", "out/distances.csv", "--out", "out")


def test_explore_removes_the_batch_of_the_command_or_of_a_study(run_main, rng):
    sites = np.arange(12) % 2
    np.savez("clouds.npz", points=6 * np.eye(2)[sites, None] + rng.normal(size=(12, 40, 2)))
    pd.DataFrame({"name": range(12), "site": sites}).to_csv("info.csv", index=False)
    arguments = ["explore", "clouds.npz", "--metadata", "info.csv", "--out", "out"]

    output = run_main(*arguments, "--batch", "site")

    removed = pd.read_csv("out/batches.csv").removed.sum()
    assert removed > 0.9
    assert f"2 batches were {removed:.1%} of the variance" in output
    assert "one group" in output

    study_options = vars(build_parser().parse_args(arguments))
    study_options |= {"metadata": None, "labels": "info.csv", "batch": "site"}
    run_exploration(Path("study"), wl.read_clouds("clouds.npz"), study_options, [])
    assert Path("study/map.csv").read_text() == Path("out/map.csv").read_text()

    assert "2 clusters" in run_main(*arguments, "--batch", "none")
    assert not Path("out/batches.csv").exists()
    with pytest.raises(SystemExit, match="No column 'plate'"):
        run_main(*arguments, "--batch", "plate")


@pytest.mark.parametrize(("dimension", "expects_warning"), [(300, True), (2, False)])
def test_poa_warns_only_if_distances_are_nearly_equal(run_main, rng, dimension, expects_warning):
    np.save("points.npy", rng.normal(size=(60, dimension)))

    output = run_main("poa", "points.npy", "--n-init", 5, "--components", 2, "--out", "out")

    assert ("only splits" in output) == expects_warning
    assert ("only splits" in Path("out/report.html").read_text()) == expects_warning
