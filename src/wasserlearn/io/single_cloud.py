"""Readers of files that contain one cloud each."""

import io
import zlib
from collections.abc import Callable

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import resolve_column_indices
from wasserlearn.data.concat import clouds_from_rows
from wasserlearn.data.point_roles import POINT_ROLE_OPTIONS
from wasserlearn.data.seeds import make_rng
from wasserlearn.descriptors.meshes import EMPTY_SURFACE, Mesh, sample_surface, simplify_if_large
from wasserlearn.errors import warn_user
from wasserlearn.io.cytometry.fcs import parse_fcs
from wasserlearn.io.error_context import prefix_errors
from wasserlearn.io.formats import IMAGE_FORMATS
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.shapes.geometry import GEOMETRY_PARSERS
from wasserlearn.io.shapes.silhouettes import parse_silhouette
from wasserlearn.io.shapes.swc import parse_swc
from wasserlearn.io.sources import SourceFile
from wasserlearn.io.store.arrays import load_array
from wasserlearn.io.tables.array_table import AnyTable, ArrayTable
from wasserlearn.io.tables.column_schema import XYZ_COLUMNS, ColumnSchema
from wasserlearn.io.tables.table import Table

#: Parsers of the formats whose coordinates and weights are fixed, so no columns are selected.
_SHAPE_PARSERS = {".swc": parse_swc} | dict.fromkeys(IMAGE_FORMATS, parse_silhouette)


def make_cloud_reader(
    first_file: SourceFile, options: ReadOptions
) -> Callable[[SourceFile, str], Clouds]:
    """Return a function from a file and a cloud name to a `Clouds` of length 1.

    The columns are selected once, on `first_file`, so all clouds get the same coordinates.
    """
    if parse_shape := _SHAPE_PARSERS.get(first_file.format):
        table_options = ("weight_column", "max_points", "columns", *POINT_ROLE_OPTIONS)
        options.check_unset(table_options, "neurons and silhouettes")
        return lambda file, name: parse_shape(file.read_bytes(), name)
    with prefix_errors(first_file.path):
        first_table = _read_point_table(first_file, options)
        schema = ColumnSchema(first_table, first_file.format, options)
    keeps_surfaces = schema.feature_names == XYZ_COLUMNS and first_table.surface is not None

    def read_cloud(file: SourceFile, name: str) -> Clouds:
        table = first_table if file is first_file else _read_point_table(file, options)
        cloud = clouds_from_rows(schema.extract_arrays(table), np.array([len(table)]), [name])
        if file is not first_file:
            schema.warn_unused_text(table)
        if keeps_surfaces:
            cloud.topologies = [table.surface or EMPTY_SURFACE]
        schema.annotate_clouds(cloud, table)
        return cloud.subsample_points(options.max_points, options.seed)

    return read_cloud


def _read_point_table(file: SourceFile, options: ReadOptions) -> AnyTable:
    """Read one file as a table with a row for each point, with all of its columns."""
    content = file.read_bytes()
    if file.format == ".fcs":
        return parse_fcs(content, options.compensate)
    if file.format == ".npy":
        return ArrayTable(load_array(io.BytesIO(content)))
    if file.format not in GEOMETRY_PARSERS:
        return Table(content)
    geometry = GEOMETRY_PARSERS[file.format](content)
    if isinstance(geometry, Mesh):
        return _sample_mesh(geometry, options)
    return _make_scan_table(geometry)


def _sample_mesh(mesh: Mesh, options: ReadOptions) -> ArrayTable:
    """Sample `options.mesh_points` points from `mesh`, uniformly by area."""
    corners = mesh.vertices[mesh.triangles]
    # The seed depends on the geometry, not the name, so copies of a mesh give duplicate clouds.
    rng = make_rng(options.seed, "sample", zlib.crc32(corners.tobytes()))
    points, _ = sample_surface(corners, options.mesh_points, rng)
    provenance = [f"{options.mesh_points:,} points sampled from each mesh"]
    table = ArrayTable(points, XYZ_COLUMNS, provenance=provenance)
    table.surface = simplify_if_large(mesh)
    return table


def _make_scan_table(columns: dict[str, np.ndarray]) -> ArrayTable:
    """Stack a scan's columns, without the points whose x, y or z is not finite."""
    values = np.column_stack(list(columns.values()))
    xyz_indices = resolve_column_indices(XYZ_COLUMNS, list(columns))
    is_finite = np.isfinite(values[:, xyz_indices]).all(axis=1)
    if not is_finite.all():
        warn_user(
            f"{np.count_nonzero(~is_finite):,} points of a scan are NaN or infinite, which "
            "usually marks a missing return. They are dropped."
        )
    return ArrayTable(values[is_finite], list(columns))
