"""Long tables: one row for each point, with a column that names the point's cloud."""

import numpy as np
import pandas as pd

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import find_columns_by_role
from wasserlearn.data.concat import clouds_from_long_table, extract_cloud_metadata
from wasserlearn.data.point_roles import has_tissue_images, select_image_column
from wasserlearn.errors import InputError, warn_user
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.tables.column_schema import ColumnSchema
from wasserlearn.io.tables.table import Table


def parse_long_table(table: Table, options: ReadOptions) -> Clouds | None:
    """Group the rows of `table` into clouds. Return None if no column names the clouds.

    The other columns that are constant within each cloud become the clouds' metadata.
    """
    if options.cloud_column is None:
        cloud_column = _infer_cloud_column(table, options)
    else:
        cloud_column = table.resolve_column(options.cloud_column)
    if cloud_column is None:
        return None
    row_names = table.get_strings(cloud_column)
    is_unnamed = row_names == ""
    if is_unnamed.any():
        raise InputError(
            f"line {table.get_line_number(is_unnamed.argmax())} has no cloud name in column "
            f"{cloud_column!r}. Add the name, or remove the row."
        )
    cloud_indices, names = pd.factorize(row_names)
    schema = ColumnSchema(table, ".csv", options, [cloud_column], cloud_indices)
    other_columns = (
        (column, table.get_strings(column))
        for column in table.columns
        if column not in (cloud_column, *schema.feature_names, *schema.roles.columns)
    )
    clouds = clouds_from_long_table(schema.extract_arrays(table), cloud_indices, list(names))
    clouds.metadata = extract_cloud_metadata(other_columns, cloud_indices)
    clouds.feature_names = schema.feature_names
    clouds.provenance = (f"one for each {cloud_column!r}",)
    schema.annotate_clouds(clouds, table)
    return clouds


def _infer_cloud_column(table: Table, options: ReadOptions) -> str | None:
    """Find the cloud column by its name, or else as the one that has the most contiguous groups."""
    named_columns = find_columns_by_role(table.columns, "cloud")
    cloud_column = next(
        (column for column in named_columns if len(set(table.get_strings(column))) < len(table)),
        None,
    )
    if has_tissue_images(table, options.type_column, options.position_columns):
        cloud_column = select_image_column(table, cloud_column)
    if cloud_column is not None:
        return cloud_column
    group_counts = {column: _count_contiguous_groups(table, column) for column in table.columns}
    if not any(group_counts.values()):
        return None
    cloud_column = max(group_counts, key=group_counts.__getitem__)
    warn_user(
        f"Column {cloud_column!r} is assumed to name each row's cloud. If it does not, set "
        "`cloud_column`."
    )
    return cloud_column


def _count_contiguous_groups(table: Table, column: str) -> int:
    """Count the distinct values of `column`, or return 0 if it cannot be the cloud column.

    A candidate contains strings, or integers if the table has no header. Equal values must be
    adjacent, and must form several groups with a mean size above 2.
    """
    is_numeric = table.is_numeric(column)
    if is_numeric and table.has_header:
        return 0
    values = table.get_numbers(column) if is_numeric else table.get_strings(column)
    if is_numeric and (values % 1).any():
        return 0
    run_count = 1 + int(np.count_nonzero(values[1:] != values[:-1]))
    return run_count if 1 < run_count == len(pd.unique(values)) < len(table) / 2 else 0
