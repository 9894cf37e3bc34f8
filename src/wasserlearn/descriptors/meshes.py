"""Triangle meshes: triangulation, uniform sampling, decimation and subdivision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from wasserlearn.errors import InputError

_TARGET_CELL_COUNT = 1500  # surface area / cell_size²; about 1,000 vertices remain after decimation
_MAX_CELLS_PER_AXIS = 150  # limits the resolution for long, thin shapes
_MAX_UNSIMPLIFIED_SIZE = 4000  # triangles, and vertices
_MAX_DECIMATED_VERTICES = 4000
_MAX_SUBDIVIDED_TRIANGLES = 100_000


class Mesh(NamedTuple):
    """A triangle mesh."""

    vertices: np.ndarray  # (n_vertices, 3)
    triangles: np.ndarray  # (n_triangles, 3): vertex indices


class Surface(NamedTuple):
    """A triangle mesh with an explicit area for each triangle.

    After decimation, a triangle has the total area of those that it replaces, even if it is
    degenerate. The field names are keys in stored files.
    """

    vertices: np.ndarray  # (n_vertices, n_features)
    triangles: np.ndarray  # (n_triangles, 3): vertex indices
    areas: np.ndarray  # (n_triangles,)


#: The surface of a point cloud without faces, in a collection of meshes.
EMPTY_SURFACE = Surface(np.empty((0, 3)), np.empty((0, 3), np.int32), np.empty(0))


def triangulate_polygons(vertices: np.ndarray, polygons: Sequence[np.ndarray]) -> Mesh:
    """Triangulate `polygons`: one array of vertex indices for each number of corners."""
    triangles = []
    for faces in polygons:
        invalid_indices = faces[(faces < 0) | (faces >= len(vertices))]
        if len(invalid_indices):
            raise InputError(
                f"a face uses vertex {invalid_indices[0]}, which is out of range for "
                f"{len(vertices)} vertices."
            )
        triangles.append(faces if faces.shape[1] == 3 else _triangulate_faces(vertices, faces))
    return Mesh(vertices, np.concatenate(triangles))


def _triangulate_faces(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Triangulate `faces`, of shape (n_faces, n_corners), by fans or else by ear clipping."""
    from mapbox_earcut import triangulate_float64

    fans = np.stack(np.broadcast_arrays(faces[:, :1], faces[:, 1:-1], faces[:, 2:]), axis=2)
    triangle_normals = compute_area_normals(vertices[fans])
    face_normals = triangle_normals.sum(axis=1)
    # The fan of a concave polygon can have flipped triangles, which cover area outside the polygon.
    has_flip = (np.einsum("ftk,fk->ft", triangle_normals, face_normals) < 0).any(axis=1)
    triangles = [fans[~has_flip].reshape(-1, 3)]
    for face, normal in zip(faces[has_flip], face_normals[has_flip], strict=True):
        projection = np.delete(vertices[face], np.abs(normal).argmax(), axis=1)
        ring_ends = np.array([len(face)], np.uint32)
        corner_indices = triangulate_float64(np.ascontiguousarray(projection), ring_ends)
        triangles.append(face[corner_indices].reshape(-1, 3))
    return np.concatenate(triangles)


def compute_area_normals(corners: np.ndarray) -> np.ndarray:
    """Return normals whose length is twice the area, for triangles of shape (..., 3, 3)."""
    origins = corners[..., 0, :]
    return np.cross(corners[..., 1, :] - origins, corners[..., 2, :] - origins)


def sample_surface(
    corners: np.ndarray, point_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sample points uniformly by area from triangles of shape (n_triangles, 3, 3).

    Returns the points, of shape (point_count, 3), and the index of each point's triangle.
    """
    doubled_areas = np.linalg.norm(compute_area_normals(corners), axis=1)
    if not np.isfinite(doubled_areas).all():
        raise InputError("the mesh has a vertex that is NaN or infinite.")
    if doubled_areas.sum() == 0:
        raise InputError("the mesh has zero total area, so it has no surface to sample.")
    triangle_indices = rng.choice(len(corners), point_count, p=doubled_areas / doubled_areas.sum())
    barycentric = rng.dirichlet(np.ones(3), point_count)
    return np.einsum("pc,pck->pk", barycentric, corners[triangle_indices]), triangle_indices


def _get_half_edges(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the source and target vertices of the three edges of every triangle."""
    return triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()


def build_vertex_adjacency(triangles: np.ndarray, vertex_count: int) -> csr_array:
    """Build the symmetric matrix that is nonzero where two vertices share an edge."""
    entries = np.ones(triangles.size)
    directed = csr_array((entries, _get_half_edges(triangles)), (vertex_count, vertex_count))
    return directed + directed.T


def simplify_if_large(mesh: Mesh) -> Surface:
    """Convert a mesh to a `Surface`, and decimate it if it is large.

    This bounds the memory of each mesh between reading it and computing its descriptors.
    """
    areas = np.linalg.norm(compute_area_normals(mesh.vertices[mesh.triangles]), axis=1) / 2
    surface = Surface(mesh.vertices, mesh.triangles.astype(np.int32), areas)
    if max(len(areas), len(mesh.vertices)) <= _MAX_UNSIMPLIFIED_SIZE:
        return surface
    return decimate_mesh(surface, compute_cell_size(surface))


def compute_cell_size(surface: Surface) -> float:
    """Return the grid spacing with which `decimate_mesh` leaves about a thousand vertices."""
    first_corners = surface.vertices[surface.triangles[surface.areas > 0, 0]]
    extent = np.ptp(first_corners, axis=0).max()
    size_from_area = float(np.sqrt(surface.areas.sum() / _TARGET_CELL_COUNT))
    return max(size_from_area, extent / _MAX_CELLS_PER_AXIS)


def _label_unique_rows(matrix: np.ndarray) -> np.ndarray:
    """Return labels from 0, in the order of `np.lexsort`, that are equal for equal rows."""
    order = np.lexsort(matrix.T)
    differs_from_previous = np.diff(matrix[order], axis=0).any(axis=1)
    labels = np.empty(len(matrix), np.int64)
    labels[order] = np.append(0, np.cumsum(differs_from_previous))
    return labels


def _weld_vertices(surface: Surface) -> Mesh:
    """Merge vertices with equal coordinates, and drop those that no triangle uses."""
    used_indices = np.flatnonzero(np.bincount(surface.triangles.ravel()))
    new_indices = np.zeros(len(surface.vertices), np.int64)
    new_indices[used_indices] = _label_unique_rows(surface.vertices[used_indices])
    vertices = np.empty((new_indices.max() + 1, surface.vertices.shape[1]))
    vertices[new_indices[used_indices]] = surface.vertices[used_indices]
    return Mesh(vertices, new_indices[surface.triangles])


def decimate_mesh(surface: Surface, cell_size: float) -> Surface:
    """Simplify a mesh by vertex clustering on a grid of spacing `cell_size`.

    A cluster is a set of vertices that edges connect within one cell, so parts that only touch are
    not merged. Equal vertices count as connected, because STL repeats them for every face.
    """
    vertices, triangles = _weld_vertices(surface)
    cell_labels = _label_unique_rows((vertices - vertices.min(axis=0)) // cell_size)
    sources, targets = _get_half_edges(triangles)
    is_within_cell = cell_labels[sources] == cell_labels[targets]
    edges = (sources[is_within_cell], targets[is_within_cell])
    adjacency = csr_array((np.ones(len(edges[0]), bool), edges), (len(vertices), len(vertices)))
    cluster_count, cluster_labels = connected_components(adjacency, directed=False)
    if cluster_count > _MAX_DECIMATED_VERTICES:  # a triangle soup: ignore its connectivity
        if cell_labels.max() >= _MAX_DECIMATED_VERTICES:
            return decimate_mesh(surface, 1.5 * cell_size)
        cluster_labels = cell_labels
    return _merge_clusters(Surface(vertices, triangles, surface.areas), cluster_labels)


def _merge_clusters(surface: Surface, cluster_labels: np.ndarray) -> Surface:
    """Replace each cluster of vertices by its mean, and sum the areas of coinciding triangles."""
    cluster_sizes = np.bincount(cluster_labels)
    cluster_count = len(cluster_sizes)
    centers = np.column_stack(
        [np.bincount(cluster_labels, values) / cluster_sizes for values in surface.vertices.T]
    )
    a, b, c = np.sort(cluster_labels[surface.triangles], axis=1).T.astype(np.int64)
    keys, inverse = np.unique((a * cluster_count + b) * cluster_count + c, return_inverse=True)
    triangles = np.column_stack(np.unravel_index(keys, (cluster_count,) * 3)).astype(np.int32)
    return Surface(centers, triangles, np.bincount(inverse, surface.areas))


def subdivide_mesh(surface: Surface, max_edge_length: float) -> Surface:
    """Bisect each triangle's longest edge until no edge exceeds `max_edge_length`.

    The resulting triangles share no vertex. Bisection stops early when it has too many triangles.
    """
    corners = surface.vertices[surface.triangles]
    areas = surface.areas
    finished_corners = []
    finished_areas = []
    while len(corners):
        squared_lengths = ((np.roll(corners, -1, axis=1) - corners) ** 2).sum(axis=2)
        is_too_long = squared_lengths.max(axis=1) > max_edge_length**2
        is_split = is_too_long & (len(corners) < _MAX_SUBDIVIDED_TRIANGLES)
        finished_corners.append(corners[~is_split])
        finished_areas.append(areas[~is_split])
        # Rotate the corners so that (a, b) is the longest edge.
        corner_order = (squared_lengths[is_split].argmax(axis=1)[:, None] + np.arange(3)) % 3
        rotated = np.take_along_axis(corners[is_split], corner_order[..., None], axis=1)
        a, b, c = rotated.transpose(1, 0, 2)
        midpoints = (a + b) / 2
        corners = np.concatenate([np.stack([end, midpoints, c], axis=1) for end in (a, b)])
        areas = np.tile(areas[is_split] / 2, 2)
    areas = np.concatenate(finished_areas)
    vertices = np.concatenate(finished_corners).reshape(3 * len(areas), -1)
    return Surface(vertices, np.arange(len(vertices)).reshape(-1, 3), areas)
