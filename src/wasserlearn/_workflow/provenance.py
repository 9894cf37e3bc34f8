"""Provenance records: one JSON file per job, under results/records/."""

import json
import platform
import resource
import sys
from pathlib import Path
from typing import Any

from wasserlearn._workflow.hashing import compute_checksum, compute_stat_hash
from wasserlearn.io.atomic import write_atomically

_CHECKSUM_CACHE_DIRECTORY = Path(".snakemake/checksums")
# `ru_maxrss` is in bytes on macOS and in KiB on Linux.
_GIGABYTES_PER_RSS_UNIT = 1e-9 if sys.platform == "darwin" else 1024e-9


def _get_cached_checksum(source: str) -> str:
    """Return the SHA-256 of `source`, cached on disk because many jobs read one large source."""
    cache_path = _CHECKSUM_CACHE_DIRECTORY / compute_stat_hash(source)
    if not cache_path.exists():
        with write_atomically(cache_path) as temporary_path:
            temporary_path.write_text(compute_checksum(source))
    return cache_path.read_text()


def _get_library_versions() -> dict[str, str]:
    """Return the `__version__` of each imported top-level package outside the standard library."""
    return {
        name: vars(module)["__version__"]
        for name, module in sorted(sys.modules.copy().items())
        if "." not in name
        and name not in sys.stdlib_module_names
        and "__version__" in getattr(module, "__dict__", ())
    }


def _is_external_input(path: str) -> bool:
    """Return whether `path` is a user's file or a download. Other inputs have their own record."""
    parts = Path(path).parts
    return "results" not in parts[:2] or "sources" in parts


def write_provenance_record(snakemake: Any, elapsed_seconds: float) -> None:
    """Write a job's parameters, input checksums, library versions, run time and peak memory.

    The record's path mirrors that of the job's log. `snakemake` is the script's global object.
    """
    external_inputs = filter(_is_external_input, snakemake.input)
    checksums = {path: _get_cached_checksum(path) for path in external_inputs}
    peak_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    record = {
        "rule": snakemake.rule,
        "inputs": list(snakemake.input),
        "outputs": list(snakemake.output),
        "parameters": dict(snakemake.params.items()),
        "sha256": checksums,
        "versions": {"python": platform.python_version(), **_get_library_versions()},
        "config": snakemake.config,
        "seconds": round(elapsed_seconds, 1),
        "peak_gigabytes": round(peak_rss * _GIGABYTES_PER_RSS_UNIT, 2),
    }
    record_path = Path(str(snakemake.log[0]).replace("results/logs/", "results/records/", 1))
    with write_atomically(record_path.with_suffix(".json")) as temporary_path:
        temporary_path.write_text(json.dumps(record, indent=1, default=str))
