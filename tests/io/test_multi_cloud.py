"""Files that contain many clouds."""

import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import wasserlearn as wl
from wasserlearn.io import multi_cloud
from wasserlearn.io.clouds import read_chunk
from wasserlearn.io.read_options import ReadOptions


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_long_table_npz_and_h5ad_give_equal_clouds_and_labels(tmp_path, rng):
    points = rng.normal(size=(3, 5, 2))
    names = ["007", "NA", "b"]
    labels = ["u", "", "v"]
    coordinates = pd.DataFrame(points.reshape(-1, 2), columns=["p", "q"])
    obs = pd.DataFrame({"Sample": np.repeat(names, 5), "label": np.repeat(labels, 5)})
    interleaved_rows = np.arange(15).reshape(3, 5).T.ravel()
    pd.concat([obs, coordinates], axis=1).iloc[interleaved_rows].to_csv(tmp_path / "a.csv")
    np.savez(tmp_path / "a.npz", points=points, names=names, labels=labels)
    anndata.AnnData(csr_matrix(coordinates), obs.rename(index=str)).write_h5ad(tmp_path / "a.h5ad")

    for file_name in ("a.csv", "a.npz", "a.h5ad"):
        clouds = wl.read_clouds(tmp_path / file_name)
        assert clouds.names == names
        assert np.allclose(list(clouds), points)
        assert wl.read_labels(clouds).tolist() == labels


def test_pickled_array_is_rejected(tmp_path):
    np.savez(tmp_path / "objects.npz", points=np.array([{}, []], object))
    with pytest.raises(wl.InputError, match="pickled"):
        wl.read_clouds(tmp_path / "objects.npz")


@pytest.mark.parametrize("suffix", [".npz", ".npy"])
def test_chunk_of_a_large_file_is_read_without_the_other_chunks(rng, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(multi_cloud, "_BATCH_VALUE_COUNT", 10_000)
    monkeypatch.setattr(multi_cloud, "_MAX_IN_MEMORY_NPZ_BYTES", 10_000)
    points = rng.normal(size=(1000, 500, 3))
    points[-1, 0, 0] = np.nan
    path = tmp_path / f"clouds{suffix}"
    if suffix == ".npz":
        np.savez(path, points=points)
    else:
        np.save(path, points)

    tracemalloc.start()
    clouds = read_chunk(path, 3, 20, ReadOptions(columns=[3, 1]))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert np.array_equal(clouds.points, points[150:200][..., [2, 0]].reshape(-1, 2))
    assert peak_bytes < points.nbytes / 4
    with pytest.raises(wl.InputError, match="'999' has a coordinate that is NaN"):
        read_chunk(path, 19, 20, ReadOptions())
