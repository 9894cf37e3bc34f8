"""Synthetic tissue images, as a table with a row for each cell."""

import numpy as np
import pandas as pd

import wasserlearn as wl

TYPE_NAMES = ["B", "T", "tumor"]


def make_image(rng, is_segregated, cell_count=90):
    """Return cells on a pixel grid. Only the arrangement of the types depends on the class."""
    positions = rng.integers(0, 60, (cell_count, 2)).astype(float)
    types = rng.choice(TYPE_NAMES, cell_count)
    if is_segregated:
        types[np.argsort(positions[:, 0])] = np.sort(types)
    markers = {"CD3": rng.normal(3 * (types == "T")), "Ki67": rng.normal(size=cell_count)}
    return pd.DataFrame({"x": positions[:, 0], "y": positions[:, 1], "cell_type": types} | markers)


def make_images(rng, image_count=12):
    """Return a data frame for each image, and labels that are 1 for the segregated ones."""
    labels = np.arange(image_count) % 2
    return [make_image(rng, label) for label in labels], labels


def make_cell_table(images):
    """Concatenate `images`, with a column "sample" that names them."""
    return pd.concat(
        [image.assign(sample=f"s{index}") for index, image in enumerate(images)], ignore_index=True
    )


def assert_clouds_match(clouds, images, markers=("CD3", "Ki67")):
    """Check that `clouds` have the markers, the types and the positions of `images`."""
    table = pd.concat(images)
    assert isinstance(clouds, wl.Clouds)
    assert clouds.sizes.tolist() == list(map(len, images))
    assert clouds.feature_names == list(markers)
    assert clouds.point_types.tolist() == table.cell_type.tolist()
    np.testing.assert_allclose(clouds.points[:], table[list(markers)])
    np.testing.assert_allclose(clouds.positions, table[["x", "y"]])
