"""The entry points for reading clouds from a file, a directory, an archive or an object."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wasserlearn._native.parallel import make_progress_bar
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import resolve_column_indices
from wasserlearn.data.concat import concatenate_out_of_core
from wasserlearn.data.disk_arrays import get_chunk_slice
from wasserlearn.data.point_roles import POINT_ROLE_OPTIONS
from wasserlearn.descriptors.items import as_clouds, is_graph_collection
from wasserlearn.errors import InputError, format_list
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.cloud_discovery import get_cloud_names, get_directory_labels, select_cloud_files
from wasserlearn.io.cytometry.h5ad import convert_anndata
from wasserlearn.io.error_context import prefix_errors
from wasserlearn.io.formats import MULTI_CLOUD_FORMATS
from wasserlearn.io.graphs.collections import is_graph_file, read_graph_files
from wasserlearn.io.graphs.tudataset import read_tudataset
from wasserlearn.io.multi_cloud import read_multi_cloud_file
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.single_cloud import make_cloud_reader
from wasserlearn.io.sources import SourceFile, open_source
from wasserlearn.io.tables.coordinates import check_no_label_coordinates, check_no_label_types


def read_clouds(
    path: Any,
    *,
    columns: Sequence[object] | None = None,
    weight_column: object = None,
    cloud_column: object = None,
    max_points: int | None = None,
    mesh_points: int = 2048,
    seed: int = 0,
    obsm: str | None = None,
    layer: str | None = None,
    compensate: bool | str = "auto",
    type_column: object = None,
    position_columns: Sequence[object] | None = None,
) -> Clouds:
    """Read point clouds, meshes, neurons, silhouettes, graphs or cells as `Clouds`.

    Parameters
    ----------
    path : path-like, AnnData, or list or dict of networkx graphs
        A directory or an archive with one cloud per file: a mesh (OFF, PLY, OBJ, STL), points (PLY,
        PCD, XYZ, CSV, TSV, NPY), events (FCS), a neuron (SWC), a silhouette (PNG, TIFF) or a graph.
        Or a source of many clouds: a long table, NPZ, NPY, H5AD or a TUDataset.
    columns : sequence of str or int, optional
        The coordinates, by name or 1-based position. An FCS channel is named by $PnN or $PnS. The
        default is all numeric columns other than indices, times and labels.
    weight_column : str or int, optional
        The column with the mass of each point. The default is equal masses.
    cloud_column : str or int, optional
        In a long table or an AnnData, the column that names each row's cloud. Inferred by default.
    max_points : int, optional
        A larger cloud is subsampled to this size without replacement, preserving its total mass.
    mesh_points : int, default=2048
        The number of points to sample from each mesh, uniformly by area.
    seed : int, default=0
        The seed for `max_points` and `mesh_points`. No cloud's sample depends on the other clouds.
    obsm, layer : str, optional
        The entry of an AnnData's `obsm` or `layers` to use as coordinates. The default is `X`; with
        more than 300 variables it is `X_pca`, or else the principal components of `X`.
    compensate : bool or "auto", default="auto"
        Whether to apply the spillover matrix of FCS files. "auto" applies it unless a file shows
        that it is already compensated.
    type_column : str or int, optional
        The column with each point's type, such as its cell type: of a table, of an AnnData's `obs`,
        or an array of an NPZ file. The default is the column named like `cell_type` or `phenotype`,
        or else the only text column with few distinct values. "none" reads no types.
    position_columns : sequence of str or int, optional
        The 2 or 3 columns with each cell's position in a tissue, which are then not coordinates.
        The default is an AnnData's `obsm["spatial"]`; or, if the points have types, the columns
        named like x and y. "none" reads no positions.

    Returns
    -------
    clouds : Clouds
        Its `metadata` has any labels that come with the data, such as class directories, for
        `read_labels`. Its `provenance` states what the reader did, such as compensation. It retains
        the faces and edges that any `pose` needs. Above 0.5 GB, its points are in a temporary file.

    Raises
    ------
    InputError
        If a file is corrupt, ambiguous or unsupported, or if an option does not apply to it.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     path = Path(directory, "cells.csv")
    ...     _ = path.write_text("sample,x,y\\na,0.5,1.0\\na,1.5,2.0\\nb,4.0,3.5\\n")
    ...     clouds = read_clouds(path)
    >>> clouds.names, clouds.feature_names, clouds[0].tolist()
    (['a', 'b'], ['x', 'y'], [[0.5, 1.0], [1.5, 2.0]])
    """
    options = ReadOptions(
        columns,
        weight_column,
        cloud_column,
        max_points,
        mesh_points,
        seed,
        obsm,
        layer,
        compensate,
        type_column,
        position_columns,
    )
    if hasattr(path, "obsm"):
        with prefix_errors("The AnnData"):
            return convert_anndata(path, options)
    if is_graph_collection(path):
        return _select_node_features(as_clouds(path), options)
    return read_all_clouds(path, options)


def read_all_clouds(path: PathLike, options: ReadOptions, progress: bool = False) -> Clouds:
    """Read and validate all the clouds of the source at `path`."""
    clouds = read_chunk(path, 0, 1, options, progress)
    assert clouds is not None
    return check_all_clouds(clouds, options)


def check_all_clouds(clouds: Clouds, options: ReadOptions) -> Clouds:
    """Run the checks that need the clouds of all chunks, and return `clouds`."""
    has_inferred_coordinates = not (
        options.columns or options.fitted_columns or clouds.preprocessor or clouds.topologies
    )
    if has_inferred_coordinates:
        check_no_label_coordinates(clouds)
    if options.fitted_columns is None:
        check_no_label_types(clouds)
    return clouds


def read_chunk(
    path: PathLike, chunk_index: int, chunk_count: int, options: ReadOptions, progress: bool = False
) -> Clouds | None:
    """Read one of `chunk_count` consecutive ranges of the clouds. Return None if it is empty."""
    get_slice = partial(get_chunk_slice, chunk_index=chunk_index, chunk_count=chunk_count)
    with open_source(path) as source_files:
        if graphs := read_tudataset(source_files):
            return _select_node_features(graphs, options)[get_slice(len(graphs))] or None
        files = select_cloud_files(path, source_files)
        if len(files) == 1:
            with prefix_errors(files[0].path):
                batches = read_multi_cloud_file(files[0], Path(path), options, get_slice)
                if batches is not None:
                    return concatenate_out_of_core(
                        batch.subsample_points(options.max_points, options.seed)
                        for batch in batches
                    )
        _check_single_cloud_files(path, files, options)
        return _read_single_cloud_files(files, options, get_slice, progress)


def _check_single_cloud_files(
    path: PathLike, files: list[SourceFile], options: ReadOptions
) -> None:
    """Reject the files and options that apply only to a file of many clouds."""
    if multi_cloud_paths := [file.path for file in files if file.format in MULTI_CLOUD_FORMATS]:
        raise InputError(
            f"{path} contains {format_list(multi_cloud_paths)} among other data. Give the path of "
            "one such file."
        )
    # For prediction the options are the model's, whose source may have had another layout.
    if options.fitted_columns is None:
        options.check_unset(
            ("cloud_column", "obsm", "layer"), f"{path}, which has one cloud per file"
        )


def _read_single_cloud_files(
    files: list[SourceFile],
    options: ReadOptions,
    get_slice: Callable[[int], slice],
    progress: bool,
) -> Clouds | None:
    """Read the files that `get_slice` selects. Names and columns are determined from all files."""
    chunk = get_slice(len(files))
    names = get_cloud_names(files)
    if is_graph_file(files[0]):
        # All files are read, since they jointly determine whether a node attribute is a label.
        clouds = _select_node_features(read_graph_files(files, names), options)[chunk]
    else:
        read_cloud = make_cloud_reader(files[0], options)

        def iter_clouds() -> Iterator[Clouds]:
            chunk_files = make_progress_bar(files[chunk], desc="Reading", disable=not progress)
            for file, name in zip(chunk_files, names[chunk], strict=True):
                with prefix_errors(file.path):
                    cloud = read_cloud(file, name)
                yield cloud

        clouds = concatenate_out_of_core(iter_clouds())
    if not clouds:
        return None
    clouds.metadata = {"labels": np.array(get_directory_labels(files))[chunk]}
    return clouds


def _select_node_features(graphs: Clouds, options: ReadOptions) -> Clouds:
    """Restrict the coordinates of the graphs' nodes to `options.columns`."""
    options.check_unset(("weight_column", "max_points", *POINT_ROLE_OPTIONS), "graphs")
    if not options.columns:
        return graphs
    feature_names = graphs.feature_names or []
    indices = resolve_column_indices(options.columns, feature_names)
    selected = graphs.with_points(graphs.points[:, indices])
    selected.feature_names = [feature_names[index] for index in indices]
    return selected
