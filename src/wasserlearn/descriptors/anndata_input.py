"""Conversion of an AnnData to clouds: one cloud of cells for each sample."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import find_columns_by_role, resolve_column_indices
from wasserlearn.data.concat import (
    PointArrays,
    clouds_from_long_table,
    clouds_from_rows,
    extract_cloud_metadata,
)
from wasserlearn.data.frames import FrameTable
from wasserlearn.data.point_roles import (
    NO_COLUMN,
    PointRoles,
    PointRoleSelector,
    has_tissue_images,
    select_image_column,
)
from wasserlearn.descriptors.cells import SPATIAL_KEY, AnnDataPreprocessor
from wasserlearn.errors import InputError, format_list

_MIN_CELLS_TO_FILTER_OBS = 1000


class AnnDataOptions(NamedTuple):
    """The arguments of `read_clouds` that apply to an AnnData."""

    columns: Sequence[object] | None = None
    obsm: str | None = None
    layer: str | None = None
    cloud_column: object = None
    weight_column: object = None
    type_column: object = None
    position_columns: Sequence[object] | None = None
    max_points: int | None = None
    seed: int = 0


def clouds_from_anndata(
    adata: Any, preprocessor: AnnDataPreprocessor | None, options: AnnDataOptions
) -> Clouds:
    """Build one cloud for each value of `obs[cloud_column]`.

    The columns of `obs` that are constant within each cloud become its metadata. A `preprocessor`
    is fitted unless one is given.
    """
    obs = FrameTable([adata.obs])
    if preprocessor:
        options = _apply_fitted_columns(options, preprocessor, obs.columns)
    uses_spatial_key = (
        options.position_columns is None
        and SPATIAL_KEY in adata.obsm
        and options.obsm != SPATIAL_KEY
    )
    obs_strings = dict(_iter_obs_strings(adata.obs))
    cloud_column = _select_cloud_column(obs, obs_strings, options, uses_spatial_key)
    cloud_indices, cloud_names = obs.get_series(cloud_column).factorize()
    position_columns = NO_COLUMN if uses_spatial_key else options.position_columns
    selector = PointRoleSelector(obs, cloud_indices, [cloud_column])
    roles = selector.select_roles(options.type_column, position_columns)
    selector.warn_unused_text(roles.columns)
    if preprocessor is None:
        preprocessor = AnnDataPreprocessor().fit(
            adata, options.columns, options.obsm, options.layer, bool(roles.type_column)
        )
        uses_spatial_key &= preprocessor.obsm_ != SPATIAL_KEY  # it may be the only matrix
        preprocessor.record_columns(cloud_column, roles, uses_spatial_key)

    # Subsample the cells first, so that only the selected ones are densified.
    arrays = _extract_obs_arrays(obs, roles, options.weight_column)
    if uses_spatial_key:
        arrays = arrays._replace(positions=np.asarray(adata.obsm[SPATIAL_KEY]))
    clouds = clouds_from_long_table(arrays, cloud_indices, list(cloud_names))
    clouds = clouds.subsample_points(options.max_points, options.seed)
    points = preprocessor.transform(adata, clouds.get_source_rows())
    clouds.points = clouds_from_rows(PointArrays(points), clouds.sizes, clouds.names).points
    clouds.feature_names = preprocessor.get_feature_names_out()
    clouds.metadata = extract_cloud_metadata(
        ((name, strings) for name, strings in obs_strings.items() if name != cloud_column),
        cloud_indices,
    )
    clouds.source_names, clouds.preprocessor = adata.obs_names, preprocessor
    clouds.position_names = roles.position_columns
    clouds.provenance = (
        f"from {preprocessor.describe_source()}, one for each {cloud_column!r}",
        *roles.provenance,
        *([f"positions from obsm {SPATIAL_KEY!r}"] if uses_spatial_key else []),
    )
    return clouds


def _apply_fitted_columns(
    options: AnnDataOptions, preprocessor: AnnDataPreprocessor, column_names: Sequence[str]
) -> AnnDataOptions:
    """Default to the columns of `obs` that the fitted clouds came from, where they exist."""
    if not options.cloud_column and preprocessor.cloud_column_ in column_names:
        options = options._replace(cloud_column=preprocessor.cloud_column_)
    type_column = preprocessor.type_column_ or NO_COLUMN
    if options.type_column is None and type_column in (NO_COLUMN, *column_names):
        options = options._replace(type_column=type_column)
    if options.position_columns is None and not preprocessor.uses_spatial_key_:
        columns = preprocessor.position_columns_
        options = options._replace(position_columns=NO_COLUMN if columns is None else list(columns))
    return options


def _iter_obs_strings(obs: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the columns of `obs` as strings, with "" for missing values.

    In a large table, a column of mostly distinct values describes cells, and is skipped.
    """
    for column_name, column in obs.items():
        codes, uniques = column.factorize()
        if 2 * len(uniques) <= len(column) or len(column) < _MIN_CELLS_TO_FILTER_OBS:
            yield str(column_name), np.array([*map(str, uniques), ""], object)[codes]


def _select_cloud_column(
    obs: FrameTable,
    obs_strings: dict[str, np.ndarray],
    options: AnnDataOptions,
    uses_spatial_key: bool,
) -> str:
    """Return the requested column of `obs`, or else the one that is named like a sample."""
    requested = options.cloud_column
    if not requested:
        requested = next(iter(find_columns_by_role(obs_strings, "cloud")), None)
        if uses_spatial_key or has_tissue_images(
            obs, options.type_column, options.position_columns
        ):
            requested = select_image_column(obs, requested)
    if requested is None:
        raise InputError(
            f"set `cloud_column` to the one of {format_list(obs.columns)} that names samples."
        )
    cloud_column = obs.columns[resolve_column_indices([requested], obs.columns)[0]]
    if cloud_column not in obs_strings or (obs_strings[cloud_column] == "").any():
        raise InputError(
            f"some cells have no {cloud_column!r}, or most have a distinct value of it."
        )
    return cloud_column


def _extract_obs_arrays(obs: FrameTable, roles: PointRoles, weight_column: object) -> PointArrays:
    """Return the weights, types and positions of all cells, with no coordinates."""
    weights = types = positions = None
    if weight_column is not None:
        column_index = resolve_column_indices([weight_column], obs.columns)[0]
        weights = obs.get_series(obs.columns[column_index]).to_numpy()
    if roles.type_column:
        types = obs.get_series(roles.type_column).to_numpy()
    if roles.position_columns:
        positions = np.column_stack(list(map(obs.get_series, roles.position_columns)))
    return PointArrays(np.empty((len(obs), 0)), weights, types, positions)
