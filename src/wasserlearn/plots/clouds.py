"""Figures of point clouds and meshes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.gridspec import SubplotSpec
from scipy.spatial.transform import Rotation

from wasserlearn.data.seeds import make_rng
from wasserlearn.descriptors.meshes import compute_area_normals, sample_surface
from wasserlearn.plots.style import get_series_style, with_style

# The camera of meshes and of 3-D clouds, in degrees.
_ELEVATION = 22
_AZIMUTH = -55

_RESOLUTION = 500  # pixels on each side of a rendered mesh
_SAMPLES_PER_PIXEL = 12
_LIGHT_DIRECTION = [0.3, 0.6, 0.74]
_AMBIENT_LIGHT = 0.35
_MESH_COLOR = [0.62, 0.76, 0.92]

_MAX_GRID_COLUMNS = 5
_MESH_PANEL_SIZE = 2.6  # in inches


def _render_mesh(triangles: np.ndarray) -> np.ndarray:
    """Render triangles of shape (n_faces, 3, 3) as a shaded RGB image, with row 0 at the bottom.

    Visibility comes from a depth buffer over dense surface samples. Sorting whole faces by depth,
    as matplotlib does, leaves artifacts.
    """
    camera = Rotation.from_euler("zx", [-90 - _AZIMUTH, _ELEVATION - 90], degrees=True)
    triangles = camera.apply(triangles.reshape(-1, 3)).reshape(triangles.shape)
    pixel_count = _RESOLUTION**2
    points, face_indices = sample_surface(
        triangles, _SAMPLES_PER_PIXEL * pixel_count, make_rng(0, "render")
    )
    points -= (points.max(axis=0) + points.min(axis=0)) / 2

    unit_coordinates = (points[:, :2] / np.abs(points[:, :2]).max() + 1) / 2
    pixel_columns, pixel_rows = (unit_coordinates * (_RESOLUTION - 1)).astype(int).T
    pixel_indices = pixel_rows * _RESOLUTION + pixel_columns
    depth_buffer = np.full(pixel_count, -np.inf)  # z increases toward the camera
    np.maximum.at(depth_buffer, pixel_indices, points[:, 2])
    is_visible = points[:, 2] == depth_buffer[pixel_indices]

    normals = compute_area_normals(triangles)[face_indices[is_visible]]
    diffuse_light = np.abs(normals @ _LIGHT_DIRECTION) / np.linalg.norm(normals, axis=1)
    brightness = _AMBIENT_LIGHT + (1 - _AMBIENT_LIGHT) * diffuse_light
    image = np.ones((pixel_count, 3))
    image[pixel_indices[is_visible]] = brightness[:, None] * _MESH_COLOR
    return image.reshape(_RESOLUTION, _RESOLUTION, 3)


def _format_3d_axes(axes: Any, coordinate_names: list[str]) -> None:
    axes.view_init(_ELEVATION, _AZIMUTH)
    for axis, name in zip((axes.xaxis, axes.yaxis, axes.zaxis), coordinate_names, strict=True):
        axis.set_ticks([])
        axis.set_label_text(name, size=7)
        axis.labelpad = -14
    axes.set_box_aspect((1, 1, 1), zoom=0.88)
    axes.set_aspect("equal", adjustable="datalim")


def _add_cloud_axes(
    figure: FigureBase, subplot_spec: SubplotSpec, points: pd.DataFrame, color: Any
) -> Axes:
    """Add axes with one cloud: a histogram in 1-D, and a scatter plot in 2-D or 3-D."""
    coordinate_names = list(points)
    dimension = len(coordinate_names)
    axes: Any = figure.add_subplot(subplot_spec, projection="3d" if dimension == 3 else None)
    if dimension == 1:
        axes.hist(points[coordinate_names[0]], bins=30, color=color)
        axes.set(xlabel=coordinate_names[0], ylabel="Points")
        return axes
    marker_area = max(0.8, 300 / len(points))
    axes.scatter(*points.to_numpy().T, s=marker_area, color=color, linewidths=0, rasterized=True)
    if dimension == 2:
        axes.set(xlabel=coordinate_names[0], ylabel=coordinate_names[1])
    else:
        _format_3d_axes(axes, coordinate_names)
    return axes


@with_style
def plot_class_examples(examples: pd.DataFrame, mesh: pd.DataFrame) -> Figure:
    """Plot one cloud of each class, and a mesh if there is one (Figure 4 of [LW]).

    `examples` has a row for each point: `name`, `label` and up to three coordinates. `mesh` has
    the vertex coordinates of each triangle, and may be empty.
    """
    clouds_by_class = examples.groupby("label", sort=False)
    column_count = min(_MAX_GRID_COLUMNS, len(clouds_by_class))
    row_count = -(-len(clouds_by_class) // column_count)
    grid_width = max(1.7 * column_count, 5)
    height = max(1.8 * row_count, _MESH_PANEL_SIZE) + 0.3

    cloud_panel: FigureBase
    if len(mesh):
        figure = Figure((grid_width + _MESH_PANEL_SIZE, height))
        mesh_panel, cloud_panel = figure.subfigures(
            1, 2, width_ratios=[_MESH_PANEL_SIZE, grid_width], squeeze=False
        )[0]
        mesh_axes = mesh_panel.subplots()
        mesh_axes.imshow(_render_mesh(mesh.to_numpy(float).reshape(-1, 3, 3)), origin="lower")
        mesh_axes.set_axis_off()
        mesh_panel.suptitle("(a) A mesh")
        cloud_panel.suptitle("(b) One cloud of each class")
    else:
        cloud_panel = figure = Figure((grid_width, height))
        cloud_panel.suptitle("One cloud of each class")

    grid = cloud_panel.add_gridspec(row_count, column_count)
    for class_index, (label, rows) in enumerate(clouds_by_class):
        points = rows.drop(columns=["name", "label"])
        color = get_series_style(class_index)["color"]
        _add_cloud_axes(cloud_panel, grid[class_index], points, color).set_title(label)
    return figure
