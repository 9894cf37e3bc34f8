"""Sources with one file for each cloud."""

import numpy as np

import wasserlearn as wl


def test_max_points_preserves_mass_and_depends_only_on_seed_and_cloud(tmp_path, rng):
    np.save(tmp_path / "large.npy", rng.random((100, 2)))
    expected = wl.read_clouds(tmp_path, max_points=10)[0]
    np.save(tmp_path / "0.npy", rng.random((5, 2)))

    clouds = wl.read_clouds(tmp_path, max_points=10)

    assert (clouds[1] == expected).all()
    assert [weights.sum() for weights in clouds.weights] == [5, 100]
    assert (wl.read_clouds(tmp_path, max_points=10, seed=1)[1] != expected).any()
