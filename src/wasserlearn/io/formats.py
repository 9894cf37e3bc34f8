"""Detection of a file's format, which is identified by its canonical suffix, such as ".csv".

The Snakefile imports this module, so it uses only the standard library.
"""

import re
from pathlib import PurePosixPath

TABLE_FORMATS = (".csv", ".tsv", ".tab", ".txt", ".xlsx")
SCAN_FORMATS = (".xyz", ".asc", ".pts")  # tables whose first three columns are x, y and z
GEOMETRY_FORMATS = (".off", ".obj", ".stl", ".ply", ".pcd")
IMAGE_FORMATS = (".png", ".tif", ".tiff")
SINGLE_CLOUD_FORMATS = (*GEOMETRY_FORMATS, *TABLE_FORMATS, *SCAN_FORMATS, ".npy", ".fcs", ".swc")
MULTI_CLOUD_FORMATS = (".npz", ".h5ad")
GRAPH_FORMATS = (".mtx", ".edges", ".edgelist", ".el", ".gml", ".graphml")
SPACE_FORMATS = (*GRAPH_FORMATS, *TABLE_FORMATS, *SCAN_FORMATS, ".npy", ".dist")
ARCHIVE_FORMATS = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
COMPRESSION_FORMATS = (".gz", ".bz2", ".xz")
KNOWN_SUFFIXES = frozenset(
    SINGLE_CLOUD_FORMATS
    + MULTI_CLOUD_FORMATS
    + IMAGE_FORMATS
    + SPACE_FORMATS
    + ARCHIVE_FORMATS
    + COMPRESSION_FORMATS
)
#: The suffix that the workflow gives a download whose URL has no recognized suffix.
UNKNOWN_SUFFIX = ".download"
#: The names of common formats that have no reader, for error messages.
UNSUPPORTED_FORMATS = {
    ".net": "Pajek", ".paj": "Pajek", ".gr": "DIMACS", ".col": "DIMACS", ".sif": "SIF",
    ".gexf": "GEXF", ".xls": "Excel 97-2003", ".ods": "OpenDocument", ".json": "JSON",
    ".rds": "R", ".rdata": "R", ".mat": "MATLAB", ".pkl": "pickle", ".parquet": "Parquet",
    ".glb": "glTF", ".gltf": "glTF", ".vtk": "VTK", ".las": "LAS", ".loom": "Loom",
    ".jpg": "JPEG", ".jpeg": "JPEG", ".gif": "GIF", ".bmp": "BMP",
}  # fmt: skip

#: The number of leading bytes that `detect_format` needs.
SIGNATURE_BYTE_COUNT = 600
#: Patterns for the leading bytes of any file whose suffix is not in `KNOWN_SUFFIXES`.
_SIGNATURES = {
    ".fcs": rb"FCS[23]\.\d {4}",
    ".npy": rb"\x93NUMPY",
    ".h5ad": rb"\x89HDF",
    ".ply": rb"ply\r?\n",
    ".mtx": rb"%+ *MatrixMarket",
}
#: Less specific patterns, which are tried in this order and only for `UNKNOWN_SUFFIX`.
_DOWNLOAD_SIGNATURES = {
    ".npz": rb"PK\x03\x04.{26}[^/]{1,99}?\.npy",
    ".xlsx": rb"PK\x03\x04.{26}(\[Content_Types\]|docProps/|xl/|_rels/)",
    ".zip": rb"PK\x03\x04",
    ".tar": rb".{257}ustar",
    ".gz": rb"\x1f\x8b",
    ".bz2": rb"BZh\d1AY",
    ".xz": rb"\xfd7zXZ",
    ".graphml": rb".*<graphml",
    ".gml": rb".*\bgraph\s*\[",
    ".off": rb"\s*OFF",
    ".txt": rb"",
}


def detect_format(path: PurePosixPath, leading_bytes: bytes) -> str:
    """Return the suffix of `path` if it is known, or else the format that `leading_bytes` match.

    If no signature matches, the result is the unknown suffix itself, in lower case.
    """
    suffix = path.suffix.lower()
    if suffix in KNOWN_SUFFIXES:
        return suffix
    if path.name.startswith("out.") and leading_bytes.startswith(b"%"):  # a KONECT edge list
        return ".edges"
    signatures = _SIGNATURES | (_DOWNLOAD_SIGNATURES if suffix == UNKNOWN_SUFFIX else {})
    for file_format, signature in signatures.items():
        if re.match(signature, leading_bytes, re.DOTALL):
            return file_format
    return suffix


def describe_unsupported_format(file_format: str, supported_formats: tuple[str, ...]) -> str:
    """Build the error message for `file_format`, which lists the `supported_formats`."""
    if file_format in UNSUPPORTED_FORMATS:
        problem = f"the format {UNSUPPORTED_FORMATS[file_format]} ({file_format}) is not supported"
    elif file_format:
        problem = f"the format {file_format!r} is not supported"
    else:
        problem = "the file name has no suffix, so the format is unknown"
    return f"{problem}. Save the data as one of {', '.join(supported_formats)}."
