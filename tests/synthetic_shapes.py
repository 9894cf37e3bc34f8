"""Synthetic meshes, neurons, silhouettes and graphs with known classes and poses."""

import io
from collections import deque

import networkx as nx
import numpy as np
from PIL import Image, ImageDraw
from scipy.stats import ortho_group

from wasserlearn.datasets.examples import format_off
from wasserlearn.datasets.examples import make_furniture as make_furniture

BULGE_POSITIONS = {"end_bulge": 0.9, "middle_bulge": 0.5, "no_bulge": 9}  # the tube spans [0, 1]
BRANCHING_PROBABILITIES = {"bushy": 0.3, "sparse": 0.02}
SWC_SOMA = 1
SWC_DENDRITE = 3


def apply_random_isometry(points, rng):
    """Apply a random orthogonal map, which may be a reflection, and a random translation."""
    dimension = points.shape[-1]
    return points @ ortho_group.rvs(dimension, random_state=rng) + rng.normal(size=dimension)


def make_tube_mesh(kind, rng, bend=None, ring_count=30, ring_size=8):
    """Return the vertices and quads of a tube of length 1, bent into an arc of `bend` radians.

    `kind` is a key of `BULGE_POSITIONS`. `bend` is random by default.
    """
    arc_length, angle = np.meshgrid(
        np.linspace(0, 1, ring_count), np.arange(ring_size) * 2 * np.pi / ring_size
    )
    bulge = np.exp(-(((arc_length - BULGE_POSITIONS[kind]) / 0.1) ** 2))
    radius = (0.03 + 0.06 * bulge) * rng.uniform(0.95, 1.05)
    bend = rng.uniform(0.1, 4.5) if bend is None else bend
    axis_distance = 1 / bend + radius * np.cos(angle)
    x = axis_distance * np.cos(bend * arc_length)
    y = axis_distance * np.sin(bend * arc_length)
    vertices = np.stack([x, y, radius * np.sin(angle)], axis=-1)
    indices = np.arange(arc_length.size).reshape(arc_length.shape)
    previous = np.roll(indices, 1, axis=0)
    faces = np.stack([indices[:, :-1], indices[:, 1:], previous[:, 1:], previous[:, :-1]], axis=-1)
    return vertices.reshape(-1, 3), faces.reshape(-1, 4)


def format_mesh(vertices, faces, rng=None):
    """Format a mesh as OFF. With `rng`, its pose and its vertex and face orders are random."""
    if rng is not None:
        order = rng.permutation(len(vertices))
        vertices = apply_random_isometry(vertices, rng)[order]
        faces = rng.permutation(np.argsort(order)[faces])
    return format_off(vertices, faces)


def make_neuron(kind, rng):
    """Return the SWC records (id, type, x, y, z, radius, parent) of a "bushy" or "sparse" tree."""
    records = [[1, SWC_SOMA, 0, 0, 0, 5, -1]]
    tips = deque((1, np.zeros(3), direction) for direction in rng.normal(size=(3, 3)))
    while len(records) < 150:
        parent_id, position, direction = tips.popleft()
        direction = direction / np.linalg.norm(direction) + 0.3 * rng.normal(size=3)
        position = position + 4 * direction
        node_id = len(records) + 1
        records.append([node_id, SWC_DENDRITE, *position, 0.5, parent_id])
        child_count = 2 if rng.random() < BRANCHING_PROBABILITIES[kind] else 1
        tips.extend([(node_id, position, direction)] * child_count)
    return np.array(records)


def format_swc(records, rng=None):
    """Format records as SWC. With `rng`, the pose, the node ids and the line order are random."""
    if rng is not None:
        new_ids = np.append(0, rng.permutation(len(records)) + 1)
        records = records.copy()
        records[:, 2:5] = apply_random_isometry(records[:, 2:5], rng)
        records[:, 0] = new_ids[1:]
        records[1:, 6] = new_ids[records[1:, 6].astype(int)]
        records = rng.permutation(records)
    lines = [" ".join(f"{value:.8g}" for value in record) for record in records]
    return "\n".join(["# synthetic", *lines, ""])


def make_star_image(arm_count, rng):
    """Draw a randomly rotated white star on a black background."""
    angles = np.linspace(0, 2 * np.pi, 200)
    radii = 40 + rng.uniform(12, 16) * np.cos(arm_count * angles) + 3 * np.sin(angles * 2)
    angles += rng.uniform(0, 7)
    image = Image.new("L", (140, 140))
    corners = zip(70 + radii * np.cos(angles), 70 + radii * np.sin(angles), strict=True)
    ImageDraw.Draw(image).polygon(list(corners), fill=255)
    return image


def encode_image(image, image_format="PNG"):
    buffer = io.BytesIO()
    image.save(buffer, image_format)
    return buffer.getvalue()


def make_graph(kind, rng):
    """Return a Barabási-Albert graph if `kind` is "hubs", and otherwise a Watts-Strogatz graph."""
    node_count = int(rng.integers(20, 30))
    seed = int(rng.integers(10**6))
    if kind == "hubs":
        return nx.barabasi_albert_graph(node_count, 2, seed)
    return nx.watts_strogatz_graph(node_count, 4, 0.1, seed)


def permute_nodes(graph, rng):
    """Return an isomorphic graph with permuted node ids, in which every edge is reversed."""
    new_ids = dict(zip(graph, rng.permutation(len(graph)).tolist(), strict=True))
    permuted = nx.Graph()
    permuted.add_nodes_from(sorted((new_ids[node], data) for node, data in graph.nodes(data=True)))
    permuted.add_edges_from((new_ids[v], new_ids[u], data) for u, v, data in graph.edges(data=True))
    return permuted


def write_numbered_files(directory, contents, suffix):
    """Create `directory`, and write each string or bytes object to 00<suffix>, 01<suffix>, ..."""
    directory.mkdir(parents=True)
    for index, content in enumerate(contents):
        data = content if isinstance(content, bytes) else content.encode()
        (directory / f"{index:02}{suffix}").write_bytes(data)
    return directory
