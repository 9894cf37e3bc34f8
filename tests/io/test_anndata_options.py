import numpy as np
import pytest
from builders import make_expression_data

import wasserlearn as wl


@pytest.mark.parametrize("is_on_disk", [False, True])
def test_obsm_layer_and_max_points_select_the_coordinates(rng, tmp_path, is_on_disk):
    source = cells = make_expression_data(rng, 4)
    cells.obsm["X_pca"], cells.layers["doubled"] = rng.normal(size=(240, 5)), 2 * cells.X
    if is_on_disk:
        cells.write_h5ad(source := tmp_path / "cells.h5ad")

    with pytest.warns(match="obsm 'X_pca'"):
        clouds = wl.read_clouds(source)
    expected = cells.obsm["X_pca"][cells.obs["sample"] == int(clouds.names[0])]
    assert np.array_equal(clouds[0], expected)

    clouds = wl.read_clouds(source, layer="doubled", columns=["7", "3"], max_points=10)
    assert np.array_equal(clouds.points, 2 * cells.X.toarray()[clouds.source_rows][:, [7, 3]])
    assert [weights.sum() for weights in clouds.weights] == [60] * 4
    with pytest.raises(wl.InputError, match=r"no obsm 'X_umap'\. It has: 'X_pca'"):
        wl.read_clouds(source, obsm="X_umap")
