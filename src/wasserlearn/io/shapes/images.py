"""Reading of a sequence of equally sized images."""

import io
import re
from fnmatch import fnmatch

import numpy as np
from PIL import Image

from wasserlearn.errors import InputError
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.sources import open_source


def read_images(path: PathLike, pattern: str) -> tuple[np.ndarray, list[str]]:
    """Read the images whose file names match the glob `pattern`, sorted by the numbers in them.

    Returns
    -------
    images : uint8 ndarray of shape (n_images, height, width, 3)
    names : list of str
        The file names without their suffixes.
    """
    with open_source(path) as source_files:
        files = [file for file in source_files if fnmatch(file.path.name, pattern)]
        files.sort(key=lambda file: list(map(int, re.findall(r"\d+", file.path.stem))))
        images = [
            np.asarray(Image.open(io.BytesIO(file.read_bytes())).convert("RGB")) for file in files
        ]
    if len({image.shape for image in images}) != 1:
        raise InputError(f"{path} must contain images that match {pattern!r}, all of one size.")
    return np.array(images), [file.path.stem for file in files]
