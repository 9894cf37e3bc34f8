"""Silhouettes in PNG and TIFF images."""

import numpy as np
import pytest
from io_support import write_file
from PIL import Image, ImageOps
from synthetic_shapes import encode_image, make_star_image

import wasserlearn as wl


def read_contour(directory, image, image_format="PNG", **options):
    path = write_file(directory / f"image.{image_format}", encode_image(image, image_format))
    return wl.read_clouds(path, **options)[0]


def test_contour_is_independent_of_the_image_encoding(tmp_path, rng):
    star = make_star_image(5, rng)
    mask = np.asarray(star) > 0
    alpha_only = Image.new("RGBA", star.size, "black")
    alpha_only.putalpha(star)
    noisy = star.copy()
    noisy.putpixel((2, 2), 255)
    expected = read_contour(tmp_path, star)

    for image, image_format in (
        (ImageOps.invert(star), "PNG"),
        (star.convert("1"), "TIFF"),
        (star.convert("P"), "PNG"),
        (ImageOps.colorize(star, "white", "red"), "PNG"),
        (Image.fromarray(mask.astype(np.uint8)), "PNG"),
        (Image.fromarray(mask.astype(np.uint16) * 900), "TIFF"),
        (alpha_only, "PNG"),
        (noisy, "PNG"),
    ):
        assert np.allclose(read_contour(tmp_path, image, image_format), expected)


@pytest.mark.parametrize(
    ("image", "message"),
    [(Image.new("L", (9, 9)), "blank"), (Image.radial_gradient("L"), "like a photograph")],
)
def test_image_without_a_silhouette_is_rejected(tmp_path, image, message):
    with pytest.raises(wl.InputError, match=message):
        read_contour(tmp_path, image)


def test_truncated_image_is_rejected(tmp_path, rng):
    content = encode_image(make_star_image(5, rng))
    with pytest.raises(wl.InputError, match="PNG or TIFF file is truncated"):
        wl.read_clouds(write_file(tmp_path / "a.png", content[: len(content) // 2]))


def test_max_points_is_rejected_for_silhouettes(tmp_path, rng):
    with pytest.raises(wl.InputError, match="`max_points` does not apply"):
        read_contour(tmp_path, make_star_image(5, rng), max_points=9)
