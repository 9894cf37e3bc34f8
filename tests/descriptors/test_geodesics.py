"""Geodesic distances and descriptors, compared with SciPy and with closed forms."""

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist
from support import CUBE_FACES, CUBE_VERTICES
from synthetic_shapes import make_tube_mesh

from wasserlearn.descriptors import geodesics, meshes
from wasserlearn.descriptors.metric import QUANTILE_LEVELS


def make_surface(vertices, faces):
    return meshes.simplify_if_large(meshes.triangulate_polygons(vertices, [np.asarray(faces)]))


def make_tube(kind, bend=0.1, **resolution):
    return make_tube_mesh(kind, np.random.default_rng(0), bend, **resolution)


def compute_mean_descriptors(vertices, faces, use_faces=True):
    """Return the weighted mean of each geodesic descriptor over points sampled from a mesh."""
    mesh = meshes.triangulate_polygons(vertices, [np.asarray(faces)])
    points, _ = meshes.sample_surface(vertices[mesh.triangles], 1000, np.random.default_rng(0))
    surface = meshes.simplify_if_large(mesh) if use_faces else meshes.EMPTY_SURFACE
    features, weights, _ = geodesics.compute_geodesic_descriptors(points, np.ones(1000), surface)
    return np.array([np.average(values, weights=weights) for values in features.values()])


def test_shortest_paths_match_dijkstra(rng):
    graph = geodesics._build_point_graph(rng.random((300, 2)), np.ones(300))
    is_within_two_hops = (graph.adjacency @ graph.adjacency + graph.adjacency).toarray() > 0
    expected = dijkstra(cdist(graph.nodes, graph.nodes) * is_within_two_hops, indices=range(40))

    distances = geodesics._compute_geodesic_distances(graph, np.arange(40))

    assert np.allclose(distances, expected, rtol=1e-5)


@pytest.mark.parametrize("vertex_count", [300, 30_000])
def test_distance_quantiles_on_a_sphere_match_the_closed_form(rng, vertex_count):
    vertices = rng.normal(size=(vertex_count, 3))
    vertices /= np.linalg.norm(vertices, axis=1, keepdims=True)
    faces = ConvexHull(vertices).simplices
    expected = np.arccos(1 - 2 * QUANTILE_LEVELS) / np.sqrt(4 * np.pi)

    quantiles = compute_mean_descriptors(vertices, faces)[: len(QUANTILE_LEVELS)]

    assert np.allclose(quantiles, expected, atol=0.02)
    assert len(make_surface(vertices, faces).vertices) < 2500


def test_descriptors_are_nearly_invariant_to_tessellation_and_bending():
    vertices, faces = make_tube("end_bulge")
    polygon_soup = (vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(faces.shape))
    variants = [
        make_tube("end_bulge", ring_count=400, ring_size=40),
        make_tube("end_bulge", ring_count=20, ring_size=200),
        make_tube("end_bulge", bend=4),
        polygon_soup,
    ]
    baseline = compute_mean_descriptors(vertices, faces)
    class_difference = np.abs(compute_mean_descriptors(*make_tube("middle_bulge")) - baseline).max()

    for variant in variants:
        assert np.abs(compute_mean_descriptors(*variant) - baseline).max() < class_difference / 2.5


def test_mesh_paths_do_not_cross_between_touching_parts():
    nearly_closed_ring = make_tube("no_bulge", bend=2 * np.pi - 0.01)
    top_quantile_index = len(QUANTILE_LEVELS) - 1

    with_faces = compute_mean_descriptors(*nearly_closed_ring)
    without_faces = compute_mean_descriptors(*nearly_closed_ring, use_faces=False)

    assert with_faces[top_quantile_index] > 1.25 * without_faces[top_quantile_index]


def test_disconnected_mesh_with_a_sliver_and_an_unused_vertex_has_finite_descriptors():
    sliver = np.array([[0, 0, 0], [900, 0, 0], [900, 1e-9, 0], [0, 1e-9, 0]])
    vertices = np.vstack([CUBE_VERTICES, CUBE_VERTICES + 5, sliver, [[1e9, 0, 0]]])
    faces = [*CUBE_FACES[1:], *(np.array(CUBE_FACES) + 8), [16, 17, 18, 19]]

    assert np.isfinite(compute_mean_descriptors(vertices, faces)).all()
    assert not geodesics.is_connected_surface(make_surface(vertices, faces))


def test_cube_is_a_connected_surface():
    assert geodesics.is_connected_surface(make_surface(CUBE_VERTICES, CUBE_FACES))
