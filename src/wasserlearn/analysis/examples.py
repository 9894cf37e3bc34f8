"""Tables for the figures that illustrate a data set: one cloud of each class, and a mesh."""

import numpy as np
import pandas as pd

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.columns import get_coordinate_names

_MAX_CLASSES = 20
_MAX_POINTS = 5000


def _select_drawn_coordinates(clouds: Clouds) -> Clouds:
    """Give clouds without coordinates their positions, or else the index of each point's type."""
    if clouds.dimension:
        return clouds
    if clouds.positions is None:
        points, names = pd.factorize(clouds.point_types, sort=True)[0][:, None], ["type"]
    else:
        points, names = clouds.positions, list("xyz"[: clouds.positions.shape[1]])
    drawn = clouds.with_points(points)
    drawn.feature_names = names
    return drawn


def build_example_table(clouds: Clouds, labels: np.ndarray) -> pd.DataFrame:
    """Return the first three coordinates of the first cloud of each class."""
    classes, first_indices = np.unique(labels, return_index=True)
    if any(classes):
        first_indices = first_indices[classes != ""]
    clouds = _select_drawn_coordinates(clouds)
    names = get_coordinate_names(clouds.feature_names, clouds.dimension)
    tables = []
    for index in first_indices[:_MAX_CLASSES]:
        points = clouds.get_weighted_points(index)[0][:, :3]
        table = pd.DataFrame(points[:: 1 + len(points) // _MAX_POINTS], columns=names[:3])
        table = table.rename(columns={"name": "name_", "label": "label_"})
        tables.append(table.assign(name=clouds.names[index], label=labels[index]))
    return pd.concat(tables)


def build_mesh_table(triangles: np.ndarray) -> pd.DataFrame:
    """Return a row of vertex coordinates for each of the `(n, 3, 3)` `triangles`."""
    columns = [axis + vertex for vertex in "123" for axis in "xyz"]
    return pd.DataFrame(triangles.reshape(-1, 9), columns=columns)
