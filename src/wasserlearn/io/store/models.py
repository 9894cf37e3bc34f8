"""A fitted model as one NPZ file: a JSON description and the arrays of its state."""

import json
from typing import Any

import numpy as np

from wasserlearn.data.state import State
from wasserlearn.errors import InputError
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.store import format_1, format_2
from wasserlearn.io.store.arrays import load_versioned, save_arrays

#: Entry i migrates a model from format i + 1 to the next.
_MIGRATIONS = (format_1.migrate_model, format_2.migrate_model)


def write_model(path: PathLike, description: dict[str, Any], state: State) -> None:
    """Write `state`, and a `description` with the keys "estimator", "parameters" and "reading"."""
    text = json.dumps(description, default=lambda value: np.asarray(value).tolist())
    save_arrays(path, model=np.frombuffer(text.encode(), np.uint8), **state)


def read_model(path: PathLike) -> tuple[dict[str, Any], State]:
    """Read the description and the state of a model, migrated to the current format."""
    version, state = load_versioned(path)
    try:
        description = json.loads(state.pop("model").tobytes())
        for migrate in _MIGRATIONS[version - 1 :]:
            description, state = migrate(description, state)
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"{path} is not a wasserlearn model ({error!r}).") from error
    return description, state


def read_description(path: PathLike) -> dict[str, Any]:
    """Read only the description of a model, without migration."""
    try:
        return dict(json.loads(load_versioned(path, ["model"])[1]["model"].tobytes()))
    except (KeyError, TypeError, json.JSONDecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not a wasserlearn model ({error!r}).") from error
