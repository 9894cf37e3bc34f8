"""The limit on the size of a Hellinger-Kantorovich problem."""

import pytest

import wasserlearn as wl


def test_oversized_problem_is_rejected_before_any_cloud_is_embedded(rng, monkeypatch):
    monkeypatch.delattr("wasserlearn.embedding.hk.compute_hk_logarithm")
    clouds = [rng.normal(size=(size, 2)) for size in (5000, 30, 30)]
    with pytest.raises(wl.InputError, match="5,000 by 5,000 points"):
        wl.CloudEmbedding(transport="hk", reference=0).fit(clouds)
