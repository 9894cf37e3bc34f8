"""The layout, determinism and parameters of `CloudEmbedding`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.base import clone

import wasserlearn as wl
from wasserlearn.embedding.blocks.quantiles import QuantileBlock
from wasserlearn.embedding.blocks.transport import IntrinsicBlock, TransportBlock


def test_blocks_partition_the_columns_and_transport_block_equals_lot(rng):
    clouds = rng.normal(size=(5, 256, 2))
    embedding = wl.CloudEmbedding("sphere", reference=3).fit(clouds)

    features = embedding.transform(clouds)

    slices = embedding.blocks_
    assert {"transport", "surface"} <= slices.keys()
    assert_array_equal(np.hstack([features[:, columns] for columns in slices.values()]), features)
    expected = wl.LinearOT(3, "sphere").fit_transform(clouds)
    assert np.allclose(features[:, slices["transport"]], expected)


def test_features_are_independent_of_cloud_order_thread_count_and_chunks(rng):
    clouds = rng.lognormal(size=(1500, 6, 3)) * [1, 10, 100]  # more than the training sample
    params = {"arcsinh": 2, "standardize": True}
    expected = wl.CloudEmbedding(**params, n_jobs=1).fit_transform(clouds)

    embedding = wl.CloudEmbedding(**params, n_jobs=3).fit(clouds[::-1])

    features = np.vstack([embedding.transform(chunk) for chunk in np.split(clouds, [1, 700])])
    assert_array_equal(features, expected)
    assert np.allclose(embedding.spreads_, np.arcsinh(clouds / 2).std(axis=(0, 1)), rtol=0.03)


@pytest.mark.parametrize("blocks", [["lot"], [], "transport"])
def test_invalid_blocks_are_rejected(blocks):
    with pytest.raises(wl.InputError, match="blocks="):
        wl.CloudEmbedding(blocks=blocks).fit(np.ones((3, 2, 2)))


def test_find_block_returns_only_fitted_blocks_of_that_class(rng):
    clouds = rng.normal(size=(4, 30, 2))
    embedding = wl.CloudEmbedding(pose="bent", blocks=["transport"]).fit(clouds)

    assert embedding.find_block(TransportBlock) == "transport"
    assert embedding.find_block(IntrinsicBlock) is None
    assert embedding.find_block(QuantileBlock) is None


@pytest.mark.parametrize(
    "transformer",
    [
        wl.LinearOT("barycenter"),
        wl.LinearHK(),
        wl.CloudEmbedding(blocks=["transport"]),
        wl.CloudEmbedding(blocks=["abundances"]),
    ],
    ids=repr,
)
def test_random_state_seeds_the_fit_and_defaults_to_zero(rng, transformer):
    clouds = rng.normal(size=(6, 20, 2))

    def embed_clouds(random_state):
        return clone(transformer).set_params(random_state=random_state).fit_transform(clouds)

    default_features = embed_clouds(None)
    assert_array_equal(embed_clouds(0), default_features)
    assert not np.array_equal(embed_clouds(1), default_features)
    assert_array_equal(
        embed_clouds(np.random.default_rng(5)), embed_clouds(np.random.default_rng(5))
    )


@pytest.mark.slow
@pytest.mark.parametrize(("transport", "size"), [("lot", 17_000), ("hk", 2100)])
def test_quantization_preserves_mass_mean_and_distances(rng, transport, size, tmp_path):
    shifts = 2 * rng.normal(size=(6, 4))
    clouds = [shift + rng.normal(size=(size + index, 4)) for index, shift in enumerate(shifts)]
    model = wl.WassersteinClassifier(transport=transport, reference_size=32).fit(clouds, [0, 1] * 3)
    block = model.embedding_.get_block("transport")
    features = model.embedding_.transform_blocks(clouds)["transport"]

    points, weights = block._quantize_clouds(wl.Clouds(clouds)).get_weighted_points(0)
    assert weights.sum() == size
    assert np.allclose(weights @ points / size, clouds[0].mean(axis=0))

    reference = block.linear_embedding.reference_
    exact = wl.CloudEmbedding(transport=transport, reference=reference, blocks=["transport"])
    exact.fit(clouds)
    assert block.is_quantized_
    assert not exact.get_block("transport").is_quantized_
    if transport == "lot":
        assert np.allclose(pdist(features), pdist(exact.transform(clouds)), rtol=0.02)

    model.save(tmp_path / "model.npz")
    loaded = wl.WassersteinClassifier.load(tmp_path / "model.npz").embedding_
    reversed_clouds = [cloud[::-1] for cloud in clouds]
    assert np.allclose(loaded.transform_blocks(reversed_clouds)["transport"], features)
