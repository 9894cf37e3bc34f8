"""An on-disk cache of compiled kernels whose failures cost a compilation, never the result.

numba's own cache updates an index file without a lock and numbers the data files from it, so two
processes that save different signatures can pair one's signature with the other's machine code.
This one has no index: each entry is one file, named by its key and verified by a checksum.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

_CHECKSUM_SIZE = hashlib.sha256().digest_size


class _ChecksummedFiles(IndexDataCacheFile):
    def _get_path(self, key: Any) -> Path:
        digest = hashlib.sha256(repr((self._version, self._source_stamp, key)).encode())
        return Path(self._data_path(self._data_name(int.from_bytes(digest.digest()[:8]))))

    def save(self, key: Any, data: Any) -> None:
        """Write the entry atomically."""
        payload = self._dump((key, data))
        with self._open_for_write(self._get_path(key)) as file:
            file.write(hashlib.sha256(payload).digest() + payload)

    def load(self, key: Any) -> Any:
        """Return the entry's data, or None if its file is missing, unreadable or corrupt."""
        try:
            content = self._get_path(key).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        stored_key, data = pickle.loads(payload)
        return data if stored_key == key else None


class CompileCache(FunctionCache):
    """The cache of one function. Raises `RuntimeError` if no cache directory is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _ChecksummedFiles(
            self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        """Save the entry if possible. After a failed write, the next process compiles again."""
        with suppress(OSError):
            super().save_overload(signature, compile_result)
