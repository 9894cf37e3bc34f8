"""A parser of the OFF mesh format."""

import re

import numpy as np

from wasserlearn.descriptors.meshes import Mesh, triangulate_polygons
from wasserlearn.errors import InputError

# ModelNet omits the line break between the keyword and the counts, as in "OFF490 518 0".
_HEADER = re.compile(r"\s*(?:(?:ST)?C?N?OFF)?\s*(\d+)[ \t]+(\d+)(?:[ \t]+\d+)?\s*\n\s*", re.I)


def parse_off(content: bytes) -> Mesh | dict[str, np.ndarray]:
    """Parse a mesh, or the columns x, y and z if there are no faces.

    Colors, normals and comments are ignored.
    """
    text = re.sub(r"#[^\r\n]*", "", content.decode("utf-8-sig", "replace")).replace("\r", "\n")
    header = _HEADER.match(text)
    if not header:
        raise InputError("the file does not start with OFF and the vertex and face counts.")
    vertex_count = int(header[1])
    face_count = int(header[2])
    lines = list(filter(str.strip, text[header.end() :].split("\n")))
    if vertex_count == 0:
        raise InputError("the mesh has no vertices.")
    if len(lines) < vertex_count + face_count:
        raise InputError(
            f"the mesh is truncated: its header declares {vertex_count} vertices and {face_count} "
            f"faces, but {len(lines)} lines follow. Download or export it again."
        )
    try:
        vertices = np.loadtxt(lines[:vertex_count], usecols=(0, 1, 2), ndmin=2)
        if face_count == 0:
            return dict(zip("xyz", vertices.T, strict=True))
        polygons = _parse_faces(lines[vertex_count : vertex_count + face_count])
    except ValueError as error:
        raise InputError(f"the mesh is truncated or corrupt: {error}") from error
    return triangulate_polygons(vertices, polygons)


def _parse_faces(lines: list[str]) -> list[np.ndarray]:
    """Parse lines of the form "k i_1 ... i_k" into one `(n_faces, k)` array for each k.

    The first array has the triangles, and may be empty.
    """
    leading_columns = np.loadtxt(lines, np.int64, usecols=(0, 1, 2, 3), ndmin=2)
    face_sizes = leading_columns[:, 0]
    polygons = [leading_columns[face_sizes == 3, 1:]]
    for size in np.unique(face_sizes[face_sizes != 3]):
        polygon_lines = [lines[index] for index in np.flatnonzero(face_sizes == size)]
        if not 3 < size < len(polygon_lines[0]):  # the line's length bounds a corrupt size
            raise ValueError(f"a face declares {size} vertices")
        polygons.append(np.loadtxt(polygon_lines, np.int64, usecols=range(1, size + 1), ndmin=2))
    return polygons
