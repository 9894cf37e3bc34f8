"""Contours of silhouettes and their descriptors, compared with closed forms."""

import numpy as np
from PIL import Image
from synthetic_shapes import encode_image, make_star_image, write_numbered_files

import wasserlearn as wl
from wasserlearn.descriptors.outlines import compute_outline_descriptors


def read_silhouette(image, tmp_path):
    return wl.read_clouds(write_numbered_files(tmp_path / "png", [encode_image(image)], ".png"))


def test_annulus_has_opposite_turning_angles_on_its_two_contours(tmp_path):
    pixel_radii = np.hypot(*np.mgrid[-150:150, -150:150])
    clouds = read_silhouette(Image.fromarray((pixel_radii < 120) & (pixel_radii > 60)), tmp_path)
    outline = clouds.topologies[0]
    expected_radii = np.repeat([120, 60], outline.ring_sizes)
    angles_per_step = np.array([2 * np.pi, -2 * np.pi]) / outline.ring_sizes
    expected_angles = np.repeat(4 * angles_per_step, outline.ring_sizes)

    features = compute_outline_descriptors(
        clouds[0], outline, isometry_invariant=False, is_scale_sensitive=False
    )

    assert np.allclose(np.hypot(*(clouds[0] - 150).T), expected_radii, atol=1)
    assert np.allclose(features["turn over 4"], expected_angles, atol=0.06)


def test_silhouette_is_resampled_to_128_points(rng, tmp_path):
    assert read_silhouette(make_star_image(5, rng), tmp_path).sizes.tolist() == [128]
