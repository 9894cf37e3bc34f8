"""Encoding of a summary's arrays as the JSON that the page's scripts read.

Per-item arrays are restricted to the items of `select_displayed_indices`.
"""

import base64
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from wasserlearn.data.seeds import make_rng
from wasserlearn.summaries.maps import Projection, select_displayed_indices
from wasserlearn.summaries.overview import CloudOverview
from wasserlearn.summaries.previews import MAX_PREVIEW_POINTS, QuantilePreviews, ShapePreviews

Json = dict[str, Any]

_INT8_MAX = 127
_UINT16_MAX = 65535
_MIN_SCALE = 1e-30


def encode_array(array: Any, dtype: str = "float32") -> Json:
    """Encode `array` as little-endian base64, which is smaller and faster to parse than a list."""
    content = np.ascontiguousarray(array, np.dtype(dtype).newbyteorder("<")).tobytes()
    return {"dtype": dtype, "base64": base64.b64encode(content).decode()}


def encode_panel(title: str, projection: Projection, axis_titles: Sequence[str]) -> Json:
    """Encode one panel of the map."""
    x, y = projection.coordinates[select_displayed_indices(len(projection.coordinates))].T
    return {
        "title": title,
        "x": encode_array(x),
        "y": encode_array(y),
        "axisTitles": axis_titles,
        "coincidentCounts": encode_array(projection.coincident_counts, "int32"),
    }


def _encode_color_column(name: str, values: np.ndarray) -> Json | None:
    """Encode floats as a continuous scale, and other values as categories; None if all missing."""
    if values.dtype.kind == "f":
        has_values = np.isfinite(values).any()
        return {"name": name, "numbers": encode_array(values)} if has_values else None
    unique_values, codes = np.unique(values, return_inverse=True)
    categories = list(map(str, unique_values))
    if not any(categories):
        return None
    return {"name": name, "categories": categories, "codes": encode_array(codes, "int32")}


def encode_map(
    names: Sequence[object],
    panels: list[Json],
    color_columns: Iterable[tuple[str, Any]],
    neighbors: csr_array | None,
) -> Json:
    """Encode the map. The first of `color_columns`, which are pairs of name and values, is used.

    The stored entries in a row of `neighbors` are listed, in order, when that item is selected.
    """
    indices = select_displayed_indices(len(names))
    columns = (
        _encode_color_column(name, np.asarray(values)[indices]) for name, values in color_columns
    )
    data: Json = {
        "names": list(map(str, np.array(names, object)[indices])),
        "panels": panels,
        "colorColumns": [column for column in columns if column],
    }
    if neighbors is not None:
        if len(indices) < len(names):
            neighbors = neighbors[indices][:, indices]
        data["neighbors"] = {
            "indices": encode_array(neighbors.indices, "int32"),
            "offsets": encode_array(neighbors.indptr, "int32"),
        }
    return data


def encode_cloud_data(overview: CloudOverview, color_columns: list[tuple[str, Any]]) -> Json:
    """Encode the map and the previews of a set of clouds."""
    cloud_map, previews = overview.map, overview.previews
    panels = [encode_panel("Map", cloud_map.principal_components, ["Component 1", "Component 2"])]
    if cloud_map.background is not None:
        x, y = cloud_map.background.T
        panels[0]["background"] = {"x": encode_array(x), "y": encode_array(y)}
    if cloud_map.observables is not None:
        panels.append(encode_panel("Principal observables", cloud_map.observables, ["PO1", "PO2"]))
    color_columns = [*color_columns, *overview.metadata.items()]
    data = encode_map(overview.names, panels, color_columns, cloud_map.neighbors)
    if isinstance(previews, ShapePreviews):
        data["shapePreviews"] = _encode_shape_previews(previews)
    elif isinstance(previews, QuantilePreviews):
        data["quantilePreviews"] = _encode_quantile_previews(previews)
    return data


def _quantize_shapes(points: np.ndarray, radius: float | None = None) -> Json:
    """Center shapes of `(..., n_points, dimension)` on their bounding boxes, and encode as int8.

    `radius` is mapped to 127. By default each shape is scaled to fill that range.
    """
    centers = (points.min(axis=-2, keepdims=True) + points.max(axis=-2, keepdims=True)) / 2
    points = points - centers
    radii = radius or np.maximum(np.abs(points).max(axis=(-2, -1), keepdims=True), _MIN_SCALE)
    return encode_array(np.round(points * (_INT8_MAX / radii)), "int8")


def _encode_shape_previews(previews: ShapePreviews) -> Json:
    _, point_count, dimension = previews.points.shape
    return {
        "points": _quantize_shapes(previews.points),
        "pointCount": point_count,
        "dimension": dimension,
        "yAxisPointsDown": previews.y_axis_points_down,
    }


def _encode_quantile_previews(previews: QuantilePreviews) -> Json:
    """Quantize each column to uint16: a value is `offset + code * scale`."""
    minimums = previews.quantiles.min(axis=(0, 2))
    ranges = previews.quantiles.max(axis=(0, 2)) - minimums
    scales = np.maximum(ranges, _MIN_SCALE) / _UINT16_MAX
    codes = ((previews.quantiles - minimums[:, None]) / scales[:, None]).round()
    return {
        "columnNames": previews.column_names,
        "codes": encode_array(codes, "uint16"),
        "offsets": minimums,
        "scales": scales,
        "fittedMedians": previews.fitted_medians,
    }


def encode_mean_shapes(
    table: pd.DataFrame, key: str | list[str], coordinate_names: list[str]
) -> dict[Any, Json]:
    """Encode the shape of each value of the `key` columns, all at the same scale."""
    radius = np.ptp(table[coordinate_names].to_numpy(), axis=0).max() / 2
    shapes = {}
    for key_value, rows in table.groupby(key):
        points = make_rng(0, "drawn").permutation(rows[coordinate_names].to_numpy())
        shapes[key_value] = {
            "points": _quantize_shapes(points[:MAX_PREVIEW_POINTS], radius),
            "dimension": len(coordinate_names),
        }
    return shapes
