"""Every stored key of an embedding is required, and no other key is accepted."""

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import wasserlearn as wl
from wasserlearn.data.state import StateError
from wasserlearn.embedding.blocks.transport import TransportBlock


def make_count_anndata(rng):
    """Return four samples of ten cells, with enough genes to be reduced by PCA."""
    obs = pd.DataFrame({"sample": np.repeat(list("abcd"), 10)}, index=map(str, range(40)))
    return anndata.AnnData(rng.poisson(3, (40, 310)).astype(np.float32), obs)


@pytest.fixture(params=["lot", "hk", "quantized", "aligned", "descriptors", "anndata"])
def fitted_case(request, rng, monkeypatch):
    """A fitted transformer and its input. The cases cover every class that has a state."""
    transformer = {
        "lot": wl.LinearOT(),
        "hk": wl.LinearHK(),
        "quantized": wl.CloudEmbedding(reference_size=4),
        "aligned": wl.CloudEmbedding(pose="any", blocks=["rigid"]),
        "descriptors": wl.CloudEmbedding(pose="bent", blocks=["transport"]),
        "anndata": wl.CloudEmbedding(blocks=["transport"]),
    }[request.param]
    clouds = rng.normal(size=(4, 20, 2))
    if request.param == "quantized":
        monkeypatch.setattr(TransportBlock, "max_exact_size", 4)
    if request.param == "anndata":
        clouds = make_count_anndata(rng)
    return transformer.fit(clouds), clouds


@pytest.mark.filterwarnings("ignore:The 310 variables are reduced")
def test_state_round_trips_and_a_missing_or_unknown_key_is_rejected(fitted_case):
    transformer, clouds = fitted_case
    state = transformer.get_state()

    restored = clone(transformer).set_state(state)
    assert_array_equal(restored.transform(clouds), transformer.transform(clouds))

    for key in state:
        prefix, _, attribute = key.rpartition(".")
        unknown_key = f"{prefix}.extra_" if prefix else "extra_"
        with pytest.raises(StateError, match=r"unknown keys.*extra_"):
            clone(transformer).set_state(state | {unknown_key: np.zeros(1)})
        if attribute != "feature_names_in_":  # optional: coordinates need not have names
            incomplete_state = {name: array for name, array in state.items() if name != key}
            with pytest.raises(StateError, match=f"lacks the keys.*{attribute}"):
                clone(transformer).set_state(incomplete_state)
