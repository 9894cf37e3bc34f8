"""Conversion of the library's inputs to `Clouds`, and storage of their non-array attributes."""

from typing import Any

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.state import State, add_prefix, get_substate
from wasserlearn.descriptors.anndata_input import AnnDataOptions, clouds_from_anndata
from wasserlearn.descriptors.cells import AnnDataPreprocessor
from wasserlearn.descriptors.kinds.registry import KINDS, get_kind_name
from wasserlearn.descriptors.networkx_input import clouds_from_networkx
from wasserlearn.errors import InputError

#: The prefix of the stored keys of an `AnnDataPreprocessor`.
PREPROCESSOR_PREFIX = "cells"


def is_graph_collection(items: Any) -> bool:
    """Test whether `items` is a list, a tuple or a dict of networkx graphs."""
    if not isinstance(items, list | tuple | dict):
        return False
    values = items.values() if isinstance(items, dict) else items
    return hasattr(next(iter(values), None), "adj")


def as_clouds(items: Any, preprocessor: AnnDataPreprocessor | None = None) -> Clouds:
    """Convert an `(n, m, d)` array, a list of `(m_i, d)` arrays or of graphs, or an AnnData.

    `preprocessor` is that of the fitted clouds, with which `items` will be compared.
    """
    if isinstance(items, Clouds):
        if preprocessor and items.preprocessor:
            preprocessor.check_same_basis(items.preprocessor)
        return items
    if is_graph_collection(items):
        if isinstance(items, dict):
            return clouds_from_networkx(list(items.values()), list(items))
        return clouds_from_networkx(items)
    if not hasattr(items, "obsm"):
        return Clouds(items)
    try:
        return clouds_from_anndata(items, preprocessor, AnnDataOptions())
    except InputError as error:
        raise InputError(
            f"The AnnData cannot be converted to clouds: {error} Pass any options to read_clouds."
        ) from error


def get_preprocessor_state(preprocessor: AnnDataPreprocessor | None) -> State:
    """Return the state of `preprocessor` with prefixed keys; empty for None."""
    return add_prefix(PREPROCESSOR_PREFIX, preprocessor.get_state()) if preprocessor else {}


def restore_preprocessor(state: State) -> AnnDataPreprocessor | None:
    """Restore the preprocessor whose keys are in `state`; None if there are none."""
    substate = get_substate(PREPROCESSOR_PREFIX, state)
    return AnnDataPreprocessor().set_state(substate) if substate else None


def get_topology_state(clouds: Clouds) -> State:
    """Return each field of the topologies as one concatenated array, with its length per cloud."""
    kind_name = get_kind_name(clouds)
    topology_type = KINDS[kind_name].topology_type
    if topology_type is None:
        return {}
    state = {}
    for field in topology_type._fields:
        arrays = [getattr(topology, field) for topology in clouds.topologies]
        state[field] = np.concatenate(arrays)
        state[f"{field}.lengths"] = np.array([len(array) for array in arrays])
    return add_prefix(kind_name, state)


def restore_topologies(state: State) -> list[Any] | None:
    """Restore the topologies whose keys are in `state`; None if there are none."""
    for kind_name, kind in KINDS.items():
        if kind.topology_type and (substate := get_substate(kind_name, state)):
            fields = (
                np.split(substate[field], np.cumsum(substate[f"{field}.lengths"])[:-1])
                for field in kind.topology_type._fields
            )
            return list(map(kind.topology_type, *fields))
    return None
