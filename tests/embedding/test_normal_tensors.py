"""Surface normals of point clouds, and the histograms and canonical frame that depend on them."""

import numpy as np
import pytest
from scipy.spatial import cKDTree
from synthetic_shapes import make_furniture

from wasserlearn.descriptors.meshes import sample_surface, triangulate_polygons
from wasserlearn.embedding.alignment.frames import (
    estimate_canonical_frame,
    list_signed_permutations,
)
from wasserlearn.embedding.alignment.histograms import OrientedCloud, get_column_permutation


@pytest.mark.parametrize("dimension", [2, 3])
def test_normal_tensors_match_inverse_local_covariances(rng, dimension):
    points = rng.normal(size=(500, dimension)) ** 3

    shape = OrientedCloud.from_points(points, np.ones(500))

    neighborhoods = shape.points[cKDTree(points).query(points, 10)[1]]
    covariances = np.array([np.cov(neighborhood.T) for neighborhood in neighborhoods])
    ridges = 1e-3 * np.einsum("pii,jk->pjk", covariances, np.eye(dimension))
    precisions = np.linalg.inv(covariances + ridges)
    assert np.allclose(
        shape.normal_tensors, precisions / np.einsum("pii->p", precisions)[:, None, None]
    )


@pytest.mark.parametrize("dimension", [2, 3])
def test_signed_permutation_of_the_axes_permutes_the_histogram_columns(rng, dimension):
    shape = OrientedCloud.from_points(rng.normal(size=(500, dimension)) ** 3, np.ones(500))
    baseline = shape.compute_histograms(np.eye(dimension))

    for matrix in list_signed_permutations(dimension):
        assert np.allclose(
            shape.compute_histograms(matrix), baseline[get_column_permutation(matrix)]
        )


def test_canonical_frame_is_aligned_with_the_face_normals(rng):
    vertices, faces = make_furniture("chair", rng)
    mesh = triangulate_polygons(vertices, [np.asarray(faces)])
    points, _ = sample_surface(vertices[mesh.triangles], 2000, np.random.default_rng(0))

    frame = estimate_canonical_frame(*OrientedCloud.from_points(points, np.ones(2000)))

    assert np.abs(frame).max(axis=1).min() > 0.999
