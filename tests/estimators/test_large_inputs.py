"""The code paths for large inputs: points on disk, compressed features and rare populations."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import wasserlearn as wl
from benchmarks.large_cohort import write_cohort
from wasserlearn.data.disk_arrays import DiskArray
from wasserlearn.datasets.gaussians import gaussian_clouds


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["lot", "hk"])
def test_points_on_disk_and_in_memory_give_equal_results(rng, tmp_path, monkeypatch, transport):
    labels = [0, 1] * 6
    for index, label in enumerate(labels):
        table = pd.DataFrame(rng.normal(size=(30 + index, 3)) + label, columns=list("abc"))
        table.to_csv(tmp_path / f"{index:02}.csv", index=False)
    in_memory = wl.read_clouds(tmp_path)
    monkeypatch.setattr("wasserlearn.data.concat.MAX_BYTES_IN_MEMORY", 2000)
    monkeypatch.setattr("wasserlearn.embedding.cloud_embedding.MAX_BYTES_IN_MEMORY", 2000)
    on_disk = wl.read_clouds(tmp_path)
    assert type(in_memory.points) is np.ndarray
    assert type(on_disk.points) is DiskArray

    model = wl.WassersteinClassifier(transport=transport).fit(in_memory, labels)
    disk_model = wl.WassersteinClassifier(transport=transport).fit(on_disk, labels)

    assert np.array_equal(disk_model.scores_, model.scores_)
    assert np.array_equal(model.predict_proba(on_disk), model.predict_proba(in_memory))
    pd.testing.assert_frame_equal(model.explain(on_disk).points, model.explain(in_memory).points)
    pd.testing.assert_frame_equal(wl.explore(on_disk).map, wl.explore(in_memory).map)


@pytest.mark.slow
def test_compressed_features_support_prediction_storage_and_exploration(rng, tmp_path, monkeypatch):
    clouds, labels, _ = gaussian_clouds(400, rng, points=40)
    train_clouds, test_clouds = clouds[:300], clouds[300:]
    partial_labels = np.where(np.arange(300) < 100, labels[:300], -1)
    expected = wl.explore(train_clouds)
    monkeypatch.setattr("wasserlearn.learning.feature_set.MAX_UNCOMPRESSED_ENTRIES", 1000)
    monkeypatch.setattr("wasserlearn.graphs.neighbor_graph._MAX_SPECTRAL_SAMPLES", 280)
    monkeypatch.setattr("wasserlearn.summaries.maps.MAX_DISPLAYED_ITEMS", 50)

    model = wl.WassersteinClassifier().fit(train_clouds, partial_labels)

    assert model.features_.graph.features_.shape == (300, 32)
    assert (model.predict(test_clouds) == labels[300:]).mean() > 0.95
    assert "250 samples, chosen at random" in wl.report(model, train_clouds).html

    model.save(tmp_path / "model.npz")
    loaded = wl.WassersteinClassifier.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.predict_proba(test_clouds), model.predict_proba(test_clouds))

    exploration = wl.explore(train_clouds)
    assert np.allclose(exploration.distances(), expected.distances())
    assert np.allclose(exploration.modes, expected.modes, atol=0.05)
    map_distances = [pdist(result.map[["x", "y"]]) for result in (exploration, expected)]
    assert np.corrcoef(*map_distances)[0, 1] > 0.999


@pytest.mark.slow
def test_explanation_finds_a_population_with_frequency_one_in_a_thousand(tmp_path):
    write_cohort(tmp_path, sample_count=20, event_count=20_000)
    clouds = wl.read_clouds(tmp_path / "samples", columns=range(1, 13))
    model = wl.WassersteinClassifier(reference_size=32)
    model.fit(clouds, wl.read_labels(clouds, tmp_path / "labels.csv"))

    population = model.explain(clouds).populations.iloc[0]

    assert min(population.median_M3, population.median_M7) > 2.3
    assert "M7 high" in population.markers
    assert population.share_control < 1e-4 < population.share_case < 2e-3
