"""The intermediate files of a study: its fitted embedding, feature blocks and graph."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wasserlearn.data.disk_arrays import concatenate_arrays
from wasserlearn.data.state import State
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.store.arrays import load_arrays, load_versioned, save_arrays
from wasserlearn.io.store.format_2_embedding import migrate_embedding, migrate_linear_embedding


def load_embedding_state(path: PathLike) -> State:
    """Read the state of a `CloudEmbedding`, migrated to the current format."""
    version, state = load_versioned(path)
    return migrate_embedding(state) if version < 3 else state


def load_reference_state(path: PathLike) -> State:
    """Read the state of a `LinearOT` or a `LinearHK`, migrated to the current format."""
    version, state = load_versioned(path)
    return migrate_linear_embedding(state) if version < 3 else state


def save_blocks(path: PathLike, blocks: dict[str, np.ndarray]) -> None:
    """Write the feature blocks of one chunk. The format names the transport block "rows"."""
    arrays = {"rows" if name == "transport" else name: array for name, array in blocks.items()}
    save_arrays(path, **arrays)


def load_blocks(paths: Iterable[PathLike]) -> dict[str, Any]:
    """Concatenate the feature blocks of the chunks at `paths`, leaving them on disk."""
    chunks = [arrays for path in paths if (arrays := load_versioned(path, on_disk=bool)[1])]
    return {
        "transport" if name == "rows" else name: concatenate_arrays(
            [chunk.pop(name) for chunk in chunks]
        )
        for name in list(chunks[0])
    }


def save_graph(path: PathLike, graph: csr_array, k: int) -> None:
    """Write the weight matrix of a k-nearest-neighbor graph."""
    save_arrays(path, k=k, weights=graph.data, columns=graph.indices, starts=graph.indptr)


def load_graph(path: PathLike) -> tuple[csr_array, int]:
    """Read the weight matrix and the k that `save_graph` wrote."""
    arrays = load_arrays(path)
    shape = (len(arrays["starts"]) - 1,) * 2
    graph = csr_array((arrays["weights"], arrays["columns"], arrays["starts"]), shape)
    return graph, int(arrays["k"])
