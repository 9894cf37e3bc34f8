"""The coordinates of the cells of an AnnData."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy import sparse

from wasserlearn.data.column_roles import (
    get_non_coordinate_mask,
    resolve_column_indices,
    warn_excluded_columns,
)
from wasserlearn.data.columns import get_column_order
from wasserlearn.data.point_roles import PointRoles
from wasserlearn.data.state import State, Stateful
from wasserlearn.descriptors.expression import (
    TARGET_COUNT_SUM,
    ExpressionPCA,
    split_row_indices,
    to_dense,
)
from wasserlearn.errors import InputError, format_list, warn_user

#: The key of `obsm` that holds the positions in a tissue, by the convention of scanpy and squidpy.
SPATIAL_KEY = "spatial"
_MAX_VARIABLES = 300  # more than any cytometry panel; wider matrices are reduced by PCA


class AnnDataPreprocessor(Stateful):
    """The map from a cell of an AnnData to its coordinates, fitted so that new cells share it.

    Attributes
    ----------
    obsm_, layer_ : str
        The key of the source matrix. Both are empty if the source is X.
    variables_ : ndarray of str
        The columns of that matrix that are used.
    uses_pca_ : bool
        Whether the coordinates are the principal components of `variables_`, not their values.
    cloud_column_ : str
        The column of `obs` that named the fitted samples.
    type_column_ : str or None
        The column of `obs` with their types.
    position_columns_ : ndarray of str, or None
        The columns of `obs` with their positions.
    uses_spatial_key_ : True or None
        True if their positions came from `obsm["spatial"]` instead.
    """

    state_keys = ("obsm_", "layer_", "variables_", "uses_pca_", "cloud_column_")
    optional_state_keys = ("type_column_", "position_columns_", "uses_spatial_key_")
    cloud_column_: str
    type_column_: str | None = None
    position_columns_: np.ndarray | None = None
    uses_spatial_key_: bool | None = None

    def _get_components(self) -> dict[str, Stateful]:
        return {"pca": self._pca} if self.uses_pca_ else {}

    def _create_components(self, state: State) -> None:
        self._pca = ExpressionPCA()

    def fit(
        self,
        adata: Any,
        columns: Sequence[object] | None = None,
        obsm: str | None = None,
        layer: str | None = None,
        has_types: bool = False,
    ) -> Self:
        """Select the coordinates, with a warning for each choice that the arguments leave open.

        If the cells have types, they need no coordinate.
        """
        if obsm and layer:
            raise InputError("Set `obsm` or `layer`, not both.")
        if not (obsm or layer or columns) and (obsm := _infer_obsm_key(adata, has_types)):
            warn_user(
                f"The coordinates are obsm {obsm!r}. New cells must be projected onto the same "
                "axes, not onto separately fitted components."
            )
        self.obsm_ = obsm or ""
        self.layer_ = layer or ""
        lacks_matrix = not (obsm or layer) and _get_x(adata) is None
        matrix, names = (None, []) if has_types and lacks_matrix else self._load_matrix(adata)
        self.uses_pca_ = not columns and len(names) > _MAX_VARIABLES
        if columns:
            names = [names[index] for index in resolve_column_indices(columns, names)]
        elif self.uses_pca_:
            self._pca = ExpressionPCA().fit(matrix)
            _warn_about_pca(self._pca, len(names))
        else:
            excluded = list(compress(names, get_non_coordinate_mask(names)))
            warn_excluded_columns(excluded)
            names = [name for name in names if name not in excluded]
        self.variables_ = np.array(names, object)
        return self

    def record_columns(self, cloud_column: str, roles: PointRoles, uses_spatial_key: bool) -> None:
        """Remember the columns of `obs` that the fitted clouds were built from."""
        self.cloud_column_, self.type_column_ = cloud_column, roles.type_column
        self.uses_spatial_key_ = uses_spatial_key or None
        if roles.position_columns:
            self.position_columns_ = np.array(roles.position_columns, object)

    def transform(self, adata: Any, row_indices: np.ndarray) -> np.ndarray:
        """Return the coordinates of the cells at `row_indices`."""
        if not len(self.variables_):
            return np.empty((len(row_indices), 0))
        matrix, names = self._load_matrix(adata)
        column_order = get_column_order(names, list(self.variables_))
        dense_column_count = len(self.variables_) if sparse.issparse(matrix) else len(names)
        chunks = []
        for chunk in split_row_indices(row_indices, dense_column_count):
            values = matrix[chunk] if column_order is None else matrix[chunk][:, column_order]
            chunks.append(self._pca.transform(values) if self.uses_pca_ else to_dense(values))
        return np.concatenate(chunks)

    def get_feature_names_out(self) -> list[str]:
        """Return the names of the coordinates."""
        if self.uses_pca_:
            return [f"PC{index + 1}" for index in range(self._pca.loadings_.shape[1])]
        return list(self.variables_)

    def describe_source(self) -> str:
        """Name the source matrix, for the clouds' provenance."""
        if self.layer_:
            return f"layer {self.layer_!r}"
        return f"obsm {self.obsm_!r}" if self.obsm_ else "X"

    def check_same_basis(self, other: "AnnDataPreprocessor") -> None:
        """Reject `other` if it fitted different components, which match these only by name."""
        if other.uses_pca_ and not (
            self.uses_pca_ and np.array_equal(self._pca.loadings_, other._pca.loadings_)
        ):
            raise InputError(
                "The new clouds were reduced to separately fitted principal components. Pass "
                "their AnnData instead, so that it is projected onto the fitted components."
            )

    def _load_matrix(self, adata: Any) -> tuple[Any, list[str]]:
        """Return the source matrix, as an ndarray or in CSR format, and its column names."""
        if self.obsm_:
            matrix = _get_entry(adata.obsm, self.obsm_, "obsm")
            default_names = (f"{self.obsm_}{index + 1}" for index in range(matrix.shape[1]))
            names = getattr(matrix, "columns", default_names)
        else:
            matrix = (
                _get_entry(adata.layers, self.layer_, "layer") if self.layer_ else _get_x(adata)
            )
            names = adata.var_names
        if matrix is None:
            raise InputError(
                f"it has no X. Set `obsm` to one of: {format_list(adata.obsm) or 'none'}."
            )
        if hasattr(matrix, "to_memory"):  # backed by a file
            matrix = matrix.to_memory()
        matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
        return matrix, list(map(str, names))


def _get_x(adata: Any) -> Any:
    return None if adata.isbacked and "X" not in adata.file else adata.X


def _get_entry(matrices: Any, key: str, label: str) -> Any:
    if key not in matrices:
        raise InputError(f"it has no {label} {key!r}. It has: {format_list(matrices) or 'none'}.")
    return matrices[key]


def _infer_obsm_key(adata: Any, has_types: bool) -> str | None:
    """Return the key of `obsm` that replaces a missing or very wide X, if there is one."""
    has_x = _get_x(adata) is not None
    if has_x and adata.n_vars <= _MAX_VARIABLES:
        return None
    if "X_pca" in adata.obsm:
        return "X_pca"
    keys = [key for key in adata.obsm if not (has_types and key == SPATIAL_KEY)]
    return keys[0] if not has_x and len(keys) == 1 else None


def _warn_about_pca(pca: ExpressionPCA, variable_count: int) -> None:
    gene_count, component_count = pca.loadings_.shape
    normalization = (
        f", after scaling each cell to {TARGET_COUNT_SUM:,.0f} counts and taking logarithms"
    )
    warn_user(
        f"The {variable_count:,} variables are reduced to {component_count} principal components "
        f"of the {gene_count:,} most variable ones"
        f"{normalization if pca.normalizes_counts_ else ''}. To select other coordinates, set "
        "`obsm` or `columns`."
    )
