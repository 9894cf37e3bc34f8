"""H5AD files with a time channel, without `X`, and in the legacy layout."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from io_support import get_collected_path

import wasserlearn as wl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_layouts_give_equal_clouds(tmp_path, rng):
    values = rng.random((6, 3))
    expected = values[:, ::2]
    obs = pd.DataFrame({"sample": list("aabbcc")}).rename(index=str)
    var = pd.DataFrame(index=["CD3", "Time", "CD19"])
    anndata.AnnData(values, obs, var).write_h5ad(tmp_path / "time_channel.h5ad")
    anndata.AnnData(obs=obs, obsm={"X_scVI": expected}).write_h5ad(tmp_path / "without_x.h5ad")
    with h5py.File(tmp_path / "legacy.h5ad", "w") as file:
        file["X"] = expected
        file["obs"] = np.array(list(obs["sample"].items()), [("index", "S1"), ("sample", "S1")])
        file["var"] = np.array([("CD3",), ("CD19",)], [("index", "S4")])

    for name in ("time_channel", "without_x", "legacy"):
        clouds = wl.read_clouds(tmp_path / f"{name}.h5ad")
        assert clouds.names == list("abc")
        assert np.allclose(clouds.points, expected)


@pytest.mark.slow
def test_collected_files():
    directory = get_collected_path("h5ad") or pytest.skip("the collected inputs are not available")
    assert wl.read_clouds(directory / "time.h5ad").feature_names == ["CD3", "CD19"]
    for name in ("nox", "old"):
        assert len(wl.read_clouds(directory / f"{name}.h5ad")) > 1
