"""The small synthetic data sets that `wasserlearn example` writes.

Each function in `GENERATORS` returns the contents of the files by relative path. Its docstring is
the description that the command prints and writes to README.txt.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from wasserlearn.data.seeds import make_rng

CUBE_VERTICES = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)], float)
CUBE_FACES = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]

#: The boxes of each class of furniture: three side lengths, then the minimum corner.
_FURNITURE_BOXES = {
    "chair": [(2, 2, 0.3, 0, 0, 1.5), (2, 0.3, 2, 0, 0, 1.8), (0.5, 0.5, 1.5, 1, 1, 0)],
    "table": [(3, 2, 0.2, 0, 0, 2), (0.3, 2, 2, 0, 0, 0), (0.3, 2, 2, 2.7, 0, 0)],
    "bench": [(5, 1, 0.8, 0, 0, 0), (1, 1, 1, 0, 0, 0.8), (3, 0.2, 1, 2, 0, 0.8)],
}
_MESH_COUNT = 30
_LABELED_MESH_COUNT = 12
_NEW_MESH_COUNT = 6

_MARKERS = ["CD3", "CD4", "CD8", "CD19", "CD56", "CD38"]
#: Each cell type's baseline proportion, and the markers that it expresses.
_CELL_TYPES = [
    (0.42, {"CD3", "CD4"}),
    (0.25, {"CD3", "CD8"}),
    (0.15, {"CD19"}),  # B cells
    (0.16, {"CD56"}),
    (0.02, {"CD3", "CD8", "CD38"}),
]
_EXPRESSED_LEVEL = 3.0  # on the arcsinh scale
_ARCSINH_COFACTOR = 150
_SAMPLE_COUNT = 40
_LABELED_SAMPLE_COUNT = 32
_NEW_SAMPLE_COUNT = 6

_VALLEYS = ["east", "north", "south"]
_VALLEY_ANGLE = 2.1  # between consecutive valleys, in radians
_TOWN_COUNT = 120
_ROAD_RADIUS = 2.5  # towns closer than this are always connected


def _sample_events(is_ill: int, age: int, batch: int, rng: np.random.Generator) -> pd.DataFrame:
    """Sample one subject's raw marker intensities from a Gaussian mixture of `_CELL_TYPES`."""
    proportions = np.array([proportion for proportion, _ in _CELL_TYPES])
    proportions *= rng.lognormal(0, 0.2, len(_CELL_TYPES))
    proportions *= [1, 1, np.exp((50 - age) / 40), 1, 1 + 4 * is_ill]
    event_count = rng.integers(900, 1100)
    type_indices = rng.choice(len(_CELL_TYPES), event_count, p=proportions / proportions.sum())

    is_expressed = np.array([[name in markers for name in _MARKERS] for _, markers in _CELL_TYPES])
    background = rng.normal(0.5 + 0.15 * batch, 0.4, (event_count, len(_MARKERS)))
    levels = _EXPRESSED_LEVEL * is_expressed[type_indices] + background
    return pd.DataFrame(_ARCSINH_COFACTOR * np.sinh(levels), columns=_MARKERS)


def make_cohort_files() -> dict[str, str]:
    """Blood samples. The ill have more CD8 T cells with CD38, and the old fewer B cells."""
    rng = make_rng(0, "example blood samples")
    files = {}
    records = []
    for index in range(_SAMPLE_COUNT + _NEW_SAMPLE_COUNT):
        name = f"made_up_{index + 1:02}"
        is_ill = index % 2
        age = int(rng.integers(20, 80))
        batch = index // 2 % 2
        events = _sample_events(is_ill, age, batch, rng)
        directory = "samples" if index < _SAMPLE_COUNT else "new_samples"
        files[f"{directory}/{name}.csv"] = events.to_csv(index=False, float_format="%.0f")
        diagnosis = ["healthy", "ill"][is_ill] if index < _LABELED_SAMPLE_COUNT else ""
        records.append((name, diagnosis, age, "AB"[batch]))
    labels = pd.DataFrame(records[:_SAMPLE_COUNT], columns=["name", "diagnosis", "age", "batch"])
    return files | {"labels.csv": labels.to_csv(index=False)}


def make_furniture(label: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertices and quad faces of a "chair", "table" or "bench", randomly stretched."""
    boxes = np.array(_FURNITURE_BOXES[label])
    vertices = np.vstack([CUBE_VERTICES * box[:3] + box[3:] for box in boxes])
    vertex_offsets = len(CUBE_VERTICES) * np.arange(len(boxes))
    faces = np.vstack([np.array(CUBE_FACES) + offset for offset in vertex_offsets])
    return vertices * rng.uniform(0.9, 1.1, 3), faces


def format_off(vertices: np.ndarray, faces: np.ndarray) -> str:
    """Return the contents of an OFF file with this mesh."""
    records = [*vertices, *([len(face), *face] for face in faces)]
    body = "".join(" ".join(map(str, record)) + "\n" for record in records)
    return f"OFF\n{len(vertices)} {len(faces)} 0\n{body}"


def make_shape_files() -> dict[str, str]:
    """Chairs, tables and benches, each turned at random."""
    rng = make_rng(0, "example shapes")
    classes = list(_FURNITURE_BOXES)
    files = {}
    label_lines = ["name,label\n"]
    for index in range(_MESH_COUNT + _NEW_MESH_COUNT):
        name = f"made_up_{index + 1:02}"
        label = classes[index % len(classes)]
        vertices, faces = make_furniture(label, rng)
        orthogonal_matrix, _ = np.linalg.qr(rng.normal(size=(3, 3)))
        directory = "meshes" if index < _MESH_COUNT else "new_meshes"
        files[f"{directory}/{name}.off"] = format_off(
            (vertices @ orthogonal_matrix).round(4), faces
        )
        if index < _LABELED_MESH_COUNT:
            label_lines.append(f"{name},{label}\n")
    return files | {"labels.csv": "".join(label_lines)}


def make_network_files() -> dict[str, str]:
    """Roads between the towns of three valleys that meet."""
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial.distance import cdist

    rng = make_rng(0, "example network")
    valley_indices = np.arange(_TOWN_COUNT) % len(_VALLEYS)
    # Positions are complex numbers: along and across a valley, then rotated to its direction.
    along = rng.uniform(0, 30, _TOWN_COUNT)
    across = rng.normal(0, 1.5, _TOWN_COUNT)
    positions = (along + 1j * across) * np.exp(1j * _VALLEY_ANGLE * valley_indices)
    points = np.column_stack([positions.real, positions.imag])
    distances = cdist(points, points)

    is_in_spanning_tree = minimum_spanning_tree(distances).toarray() > 0  # ensures connectivity
    sources, targets = np.nonzero(np.triu(distances < _ROAD_RADIUS, 1) | is_in_spanning_tree)
    names = np.array([f"made_up_{index + 1:03}" for index in range(_TOWN_COUNT)])
    lengths = distances[sources, targets].round(2)
    edges = pd.DataFrame({"source": names[sources], "target": names[targets], "length": lengths})
    nodes = pd.DataFrame({"name": names, "valley": np.array(_VALLEYS)[valley_indices]})
    return {"network.csv": edges.to_csv(index=False), "nodes.csv": nodes.to_csv(index=False)}


GENERATORS: dict[str, Callable[[], dict[str, str]]] = {
    "cohort": make_cohort_files,
    "shapes": make_shape_files,
    "network": make_network_files,
}
