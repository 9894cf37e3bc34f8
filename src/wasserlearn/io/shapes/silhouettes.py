"""Extraction of the contours of one shape from an image with a uniform background."""

import io
import warnings

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.outlines import compute_cross_2d, resample_contours
from wasserlearn.errors import InputError, warn_user
from wasserlearn.io.error_context import wrap_parser_errors

_MAX_CONTOURS = 8
_MIN_RELATIVE_AREA = 0.01  # of the largest contour; smaller components and holes are noise
_HALF_OPACITY = 128
# These apply to intensities that are scaled to [0, 1], with the background at 0.
_FOREGROUND_THRESHOLD = 0.5  # the contour level
_MAX_BACKGROUND_INTENSITY = 0.2
_MIDTONE_RADIUS = 0.3  # the distance from the threshold within which a pixel is a midtone
_MAX_MIDTONE_FRACTION = 0.3  # of the non-background pixels, in an antialiased binary mask
_MAX_MASK_LEVELS = 32  # in a label mask, which has one intensity for each object


def parse_silhouette(content: bytes, name: str) -> Clouds:
    """Parse an image as one cloud of contour points, in pixels from the top left corner."""
    from contourpy import contour_generator

    # The padding closes the contour of a shape that touches the border.
    mask = np.pad(_compute_foreground_mask(_read_intensities(content)), 1)
    lines = contour_generator(z=mask).lines(_FOREGROUND_THRESHOLD)
    contours = [np.asarray(line) - 1 for line in lines]
    # The shoelace formula, without its factor of 1/2.
    areas = np.array(
        [abs(compute_cross_2d(contour[:-1], contour[1:]).sum()) for contour in contours]
    )
    large_contours = [
        contours[index]
        for index in np.argsort(-areas, kind="stable")
        if areas[index] >= _MIN_RELATIVE_AREA * areas.max()
    ]
    if len(large_contours) > _MAX_CONTOURS:
        warn_user(
            f"A silhouette has more than {_MAX_CONTOURS} components and holes. Only the "
            f"{_MAX_CONTOURS} largest are used."
        )
    points, outline = resample_contours(large_contours[:_MAX_CONTOURS])
    cloud = Clouds([points], None, [name], ["x", "y"])
    cloud.topologies = [outline]
    cloud.provenance = ("silhouettes, as contours of the region that differs from the border",)
    return cloud


def _read_intensities(content: bytes) -> np.ndarray:
    """Return the `(height, width)` alpha channel if it varies, or else the luminance."""
    from PIL import Image, ImageOps

    with (
        wrap_parser_errors("PNG or TIFF"),
        warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
        Image.open(io.BytesIO(content), formats=["PNG", "TIFF"]) as image,
    ):
        if getattr(image, "n_frames", 1) > 1:
            raise InputError("the image has several frames. Save each one as a separate file.")
        ImageOps.exif_transpose(image, in_place=True)
        if image.has_transparency_data:
            alpha = np.asarray(image.convert("RGBA"))[..., 3]
            if alpha.min() < _HALF_OPACITY <= alpha.max():
                return alpha.astype(np.float32)
        is_grayscale = len(image.getbands()) == 1 and image.mode != "P"
        return np.asarray(image if is_grayscale else image.convert("RGB").convert("F"), np.float32)


def _compute_foreground_mask(intensities: np.ndarray) -> np.ndarray:
    """Scale `intensities` to [0, 1] with the background at 0, and binarize a label mask."""
    minimum = intensities.min()
    maximum = intensities.max()
    if not minimum < maximum < np.inf:
        raise InputError("the image is blank, or has NaN or infinite pixels.")
    mask = (intensities - minimum) / (maximum - minimum)
    if _has_bright_background(mask):
        mask = 1 - mask
    midtone_count = np.count_nonzero(np.abs(mask - _FOREGROUND_THRESHOLD) < _MIDTONE_RADIUS)
    if midtone_count <= _MAX_MIDTONE_FRACTION * np.count_nonzero(mask > _MAX_BACKGROUND_INTENSITY):
        return mask
    if len(np.unique(mask)) > _MAX_MASK_LEVELS:
        raise InputError(
            "the image has many intensity levels, like a photograph. Save a binary mask, with the "
            "shape in one color and the background in another."
        )
    return (mask > 0).astype(np.float32)


def _has_bright_background(intensities: np.ndarray) -> bool:
    """Take a majority vote in which the border pixels and the four corners have equal weight."""
    border = np.concatenate(
        [intensities[0], intensities[-1], intensities[:, 0], intensities[:, -1]]
    )
    corners = intensities[[0, 0, -1, -1], [0, -1, 0, -1]]
    border_fraction = np.mean(border > _FOREGROUND_THRESHOLD)
    corner_fraction = np.mean(corners > _FOREGROUND_THRESHOLD)
    return bool((border_fraction + corner_fraction) / 2 > 0.5)
