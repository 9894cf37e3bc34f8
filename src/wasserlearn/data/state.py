"""Serialization of fitted objects as a flat mapping from declared keys to plain arrays."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

State = dict[str, np.ndarray]


class StateError(ValueError):
    """A state lacks a declared key, or has an undeclared one."""


class Stateful:
    """An object whose fitted attributes can be stored as arrays, without pickle.

    Constructor parameters are not part of the state. The keys of a nested component are
    prefixed with its name, as in "pose.kind_". Changing a key changes the stored format.
    """

    #: The attributes that every fitted instance has. Each is stored under its name.
    state_keys: ClassVar[tuple[str, ...]] = ()
    #: The attributes that are stored only if they are set and not None.
    optional_state_keys: ClassVar[tuple[str, ...]] = ()

    def _get_components(self) -> Mapping[str, "Stateful"]:
        """Return the nested stateful objects by prefix."""
        return {}

    def _create_components(self, state: State) -> None:
        """Create the unfitted components. The object's own attributes are already restored."""

    def get_state(self) -> State:
        """Return the fitted attributes of this object and of its components.

        Returns
        -------
        state : dict of str to ndarray
            Numeric and string arrays only.
        """
        optional_keys = [k for k in self.optional_state_keys if getattr(self, k, None) is not None]
        state = {key: _to_array(getattr(self, key)) for key in (*self.state_keys, *optional_keys)}
        for prefix, component in self._get_components().items():
            state |= add_prefix(prefix, component.get_state())
        return state

    def set_state(self, state: State) -> Self:
        """Restore the object from the result of `get_state`.

        Parameters
        ----------
        state : dict of str to ndarray
            A missing or an undeclared key raises a ValueError.

        Returns
        -------
        self : object
            The fitted object.
        """
        class_name = type(self).__name__
        if missing := [key for key in self.state_keys if key not in state]:
            raise StateError(f"The state of {class_name} lacks the keys {missing}.")
        own_keys = state.keys() & {*self.state_keys, *self.optional_state_keys}
        for key in own_keys:
            setattr(self, key, _from_array(state[key]))
        self._create_components(state)
        components = self._get_components()
        prefixes = tuple(f"{prefix}." for prefix in components)
        if unknown := sorted(k for k in state.keys() - own_keys if not k.startswith(prefixes)):
            raise StateError(f"The state of {class_name} has the unknown keys {unknown}.")
        for prefix, component in components.items():
            component.set_state(get_substate(prefix, state))
        return self


class ArrayTable(Stateful, dict[str, np.ndarray]):
    """A component whose keys are data, such as column names, and so cannot be declared."""

    def get_state(self) -> State:
        return dict(self)

    def set_state(self, state: State) -> Self:
        self.clear()
        self.update(state)
        return self


def add_prefix(prefix: str, state: Mapping[str, Any]) -> State:
    """Return `state` with each key renamed to "<prefix>.<key>"."""
    return {f"{prefix}.{key}": array for key, array in state.items()}


def get_substate(prefix: str, state: State) -> State:
    """Return the entries named "<prefix>.<key>", under their `key`."""
    start = prefix + "."
    return {key.removeprefix(start): array for key, array in state.items() if key.startswith(start)}


def _to_array(value: Any) -> np.ndarray:
    array = np.asarray(value)
    return array.astype(str) if array.dtype == object else array


def _from_array(array: np.ndarray) -> Any:
    if array.ndim == 0:
        return array.item()
    return array.astype(object) if array.dtype.kind == "U" else array
