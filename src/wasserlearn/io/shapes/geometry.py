"""Parsers of the mesh and scan formats OBJ, STL, PLY and PCD, and their registry with OFF."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from wasserlearn.descriptors.meshes import Mesh, triangulate_polygons
from wasserlearn.errors import InputError
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.error_context import prefix_errors, wrap_parser_errors
from wasserlearn.io.shapes.off import parse_off
from wasserlearn.io.sources import open_source

#: A mesh, or the named `(n_points,)` columns of a file without faces.
Geometry = Mesh | dict[str, np.ndarray]

_MAX_VERTEX_INDEX = 2**31


def _build_mesh(vertices: np.ndarray, faces: Iterable[Any]) -> Mesh:
    """Triangulate `faces`, which list vertex indices. Those with fewer than three are dropped."""
    faces_by_size = defaultdict(list)
    for face in faces:
        faces_by_size[len(face)].append(face)
    polygons = [np.array(group, np.int64) for size, group in faces_by_size.items() if size >= 3]
    return triangulate_polygons(vertices, [np.empty((0, 3), np.int64), *polygons])


def _parse_obj_face(fields: list[str], vertex_count: int) -> list[int]:
    """Convert "v/vt/vn" fields to 0-based indices. A negative v is relative to the end."""
    indices = [int(field.partition("/")[0]) for field in fields]
    if len(indices) < 3 or max(map(abs, indices)) > _MAX_VERTEX_INDEX:
        raise ValueError("a face needs at least three valid vertex indices")
    return [index - 1 if index >= 0 else vertex_count + index for index in indices]


def _parse_obj(content: bytes) -> Geometry:
    vertices: list[tuple[float, float, float]] = []
    faces = []
    # A trailing backslash continues a line.
    text = re.sub(r"\\[ \t]*\r?\n", " ", content.decode("utf-8-sig", "replace"))
    for line_number, line in enumerate(text.splitlines(), 1):
        keyword, *fields = line.partition("#")[0].split() or [""]
        try:
            if keyword == "v":
                x, y, z = map(float, fields[:3])
                vertices.append((x, y, z))
            elif keyword == "f":
                faces.append(_parse_obj_face(fields, len(vertices)))
        except ValueError as error:
            raise InputError(f"line {line_number} is truncated or corrupt: {error}") from error
    points = np.array(vertices).reshape(-1, 3)
    return _build_mesh(points, faces) if faces else dict(zip("xyz", points.T, strict=True))


def _parse_stl(content: bytes) -> Geometry:
    with wrap_parser_errors("STL"):
        from trimesh import load_mesh

        mesh = load_mesh(io.BytesIO(content), "stl", process=False)
    if not len(mesh.faces):
        raise InputError("the mesh is truncated or has no faces.")
    return Mesh(np.array(mesh.vertices), np.array(mesh.faces))


def _parse_ply(content: bytes) -> Geometry:
    with wrap_parser_errors("PLY"):
        from plyfile import PlyData

        header, terminator, body = content.partition(b"end_header")
        if b"format ascii" in header:  # plyfile rejects blank lines
            body = re.sub(rb"\n\s*\n", b"\n", body)
        elements = PlyData.read(io.BytesIO(header + terminator + body))
        vertices = elements["vertex"].data
        if "tristrips" in elements:
            raise InputError(
                "triangle strips (tristrips) are not supported. Export the mesh with plain faces."
            )
        if "face" not in elements or not elements["face"].count:
            return {
                name: vertices[name]
                for name in vertices.dtype.names
                if vertices[name].dtype != object  # list properties are not coordinates
            }
        faces = elements["face"]
        index_property = "vertex_indices" if "vertex_indices" in faces else "vertex_index"
        points = np.column_stack([vertices[axis] for axis in "xyz"]).astype(float)
        return _build_mesh(points, faces[index_property])


def _convert_to_pcd_0_7(content: bytes) -> bytes:
    """Rewrite a PCD file as version 0.7 with single spaces, the only dialect that pypcd4 reads."""
    header, data_line, body = re.split(rb"(?m)^(DATA +\w+)[ \t\r]*\n", content, maxsplit=1)
    entries = dict(re.findall(rb"(?m)^([A-Z]+) +(.*?)\s*$", header.replace(b"COLUMNS", b"FIELDS")))
    defaults = {
        b"COUNT": b" ".join([b"1"] * len(entries[b"FIELDS"].split())),
        b"HEIGHT": b"1",
        b"WIDTH": entries.get(b"POINTS", b""),
    }
    entries = defaults | entries | {b"VERSION": b"0.7"}
    if data_line.endswith(b"ascii"):
        body = b"\n".join(b" ".join(line.split()) for line in body.splitlines())
    return b"\n".join([*map(b" ".join, entries.items()), data_line, body])


def _parse_pcd(content: bytes) -> Geometry:
    with wrap_parser_errors("PCD"):
        from pypcd4 import PointCloud

        scan = PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(_convert_to_pcd_0_7(content))))
        records = np.atleast_1d(scan.pc_data)
        if len(records) != scan.points:
            raise ValueError(f"its header declares {scan.points} points, but {len(records)} follow")
    return {name: records[name] for name in records.dtype.names or ()}


GEOMETRY_PARSERS: dict[str, Callable[[bytes], Geometry]] = {
    ".off": parse_off,
    ".obj": _parse_obj,
    ".stl": _parse_stl,
    ".ply": _parse_ply,
    ".pcd": _parse_pcd,
}


def read_example_mesh(path: PathLike) -> np.ndarray:
    """Return the `(n_triangles, 3, 3)` corners of the source's first geometry file.

    The result is empty if there is no such file, or if it has no faces.
    """
    with open_source(path) as files:
        if file := next((file for file in files if file.format in GEOMETRY_PARSERS), None):
            with prefix_errors(file.path):
                geometry = GEOMETRY_PARSERS[file.format](file.read_bytes())
            if isinstance(geometry, Mesh):
                return geometry.vertices[geometry.triangles]
    return np.empty((0, 3, 3))
