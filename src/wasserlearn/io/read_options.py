"""The options of the cloud readers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from wasserlearn.data.point_roles import is_turned_off
from wasserlearn.errors import InputError

MAX_MESH_POINTS = 500_000


@dataclass(frozen=True)
class ReadOptions:
    """The keyword arguments of `read_clouds`, which documents them, and two fields for prediction.

    The field names are also the keys of the `reading` dictionary in a stored model.

    Attributes
    ----------
    preprocessor : object or None
        The model's fitted AnnData transform, which is applied instead of fitting a new one.
    fitted_columns : sequence of str or None
        The model's coordinate names, which are selected if `columns` is unset and the files have
        them.
    """

    columns: Sequence[object] | None = None
    weight_column: object = None
    cloud_column: object = None
    max_points: int | None = None
    mesh_points: int = 2048
    seed: int = 0
    obsm: str | None = None
    layer: str | None = None
    compensate: bool | str = "auto"
    type_column: object = None
    position_columns: Sequence[object] | None = None
    preprocessor: Any = None
    fitted_columns: Sequence[str] | None = None

    @classmethod
    def from_mapping(cls, options: Mapping[str, Any]) -> Self:
        """Build from a command's options or a study's config, ignoring the unrelated keys."""
        names = [field.name for field in fields(cls)]
        return cls(**{name: options[name] for name in names if name in options})

    def __post_init__(self) -> None:
        if isinstance(self.columns, str):
            raise InputError(f"columns={self.columns!r} must be a list of names.")
        if self.compensate not in ("auto", True, False):
            raise InputError(f"compensate={self.compensate!r} must be 'auto', True or False.")
        if self.max_points is not None and self.max_points < 1:
            raise InputError(f"max_points={self.max_points} must be at least 1.")
        if not 1 <= self.mesh_points <= MAX_MESH_POINTS:
            raise InputError(
                f"mesh_points={self.mesh_points} must be between 1 and {MAX_MESH_POINTS:,}."
            )

    def check_unset(self, names: Sequence[str], input_kind: str) -> None:
        """Raise an InputError if one of the options `names`, which `input_kind` ignore, is set."""
        for name in names:
            value = getattr(self, name)
            if value is not None and not is_turned_off(value):
                raise InputError(f"`{name}` does not apply to {input_kind}. Leave it unset.")
