"""Reading of an AnnData, in memory or in an H5AD file, as one cloud for each sample."""

import io
import warnings
from pathlib import Path
from typing import Any

from wasserlearn.data.clouds import Clouds
from wasserlearn.descriptors.anndata_input import AnnDataOptions, clouds_from_anndata
from wasserlearn.io.error_context import wrap_parser_errors
from wasserlearn.io.read_options import ReadOptions


def convert_anndata(adata: Any, options: ReadOptions) -> Clouds:
    """Group the cells of `adata` by sample. A preprocessor is fitted unless `options` has one."""
    anndata_options = AnnDataOptions._make(
        getattr(options, name) for name in AnnDataOptions._fields
    )
    return clouds_from_anndata(adata, options.preprocessor, anndata_options)


def read_h5ad_clouds(path_or_stream: Path | io.BytesIO, options: ReadOptions) -> Clouds:
    """Read an H5AD file. A path is opened in backed mode, which leaves `X` on disk."""
    # anndata warns about each element that has a legacy layout.
    with wrap_parser_errors("AnnData"), warnings.catch_warnings(action="ignore"):
        from anndata import read_h5ad

        adata = read_h5ad(path_or_stream, backed="r" if isinstance(path_or_stream, Path) else None)
    try:
        return convert_anndata(adata, options)
    finally:
        adata.file.close()
