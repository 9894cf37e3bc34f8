"""Atomic downloads, with retries and checksum verification."""

import hashlib
import re
from pathlib import Path
from time import sleep

import requests

from wasserlearn import __version__
from wasserlearn._native.parallel import make_progress_bar
from wasserlearn.errors import InputError
from wasserlearn.io.atomic import write_atomically

MAX_DOWNLOAD_BYTES = 64 << 30

_MAX_ATTEMPTS = 3
_RETRYABLE_STATUS_CODES = (408, 429, 500, 502, 503, 504)
_MAX_RETRY_DELAY_SECONDS = 60  # also caps a server's Retry-After
_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 1 << 20

# Matched only at the start of a file, because an archive may contain HTML files.
_HTML_START = re.compile(rb"(\W*<[?!][^>]*>)*\W*<(!doctype html|html|head|body)", re.IGNORECASE)
_HTML_SNIFF_BYTES = 1024


def download_file(url: str, path: Path, sha256: str | None = None) -> None:
    """Download `url` to `path`. If `path` exists, only verify it; it is never overwritten.

    Raises
    ------
    InputError
        If the last attempt fails, or the file is an HTML page, or its checksum is not `sha256`.
        A failed download leaves no file.
    """
    instruction = f"Fetch {url} by hand and save it as {path.absolute()}, then run again."
    if path.exists():
        try:
            return _verify_file(path, sha256)
        except ValueError as error:
            raise InputError(f"{path} failed verification: {error}.\n{instruction}") from error
    for attempt in range(_MAX_ATTEMPTS):
        try:
            with write_atomically(path) as temporary_path:
                _stream_to_file(url, temporary_path)
                return _verify_file(temporary_path, sha256)
        except (OSError, ValueError) as error:  # requests' exceptions derive from OSError
            response = error.response if isinstance(error, requests.HTTPError) else None
            is_retryable = response is None or response.status_code in _RETRYABLE_STATUS_CODES
            if not is_retryable or attempt == _MAX_ATTEMPTS - 1:
                is_truncated = isinstance(error, requests.exceptions.ChunkedEncodingError)
                cause = "the response was truncated" if is_truncated else error
                raise InputError(f"The download failed: {cause}.\n{instruction}") from error
            sleep(_get_retry_delay(response, attempt))


def _get_retry_delay(response: requests.Response | None, attempt: int) -> int:
    """Return the seconds to wait: the response's Retry-After, or else a linear backoff from 0."""
    retry_after = "" if response is None else response.headers.get("Retry-After", "")
    return min(int(retry_after), _MAX_RETRY_DELAY_SECONDS) if retry_after.isdecimal() else attempt


def _stream_to_file(url: str, path: Path) -> None:
    """Write the response body to `path`; raise ValueError if it is empty, truncated or too big."""
    # With a content encoding, requests would decompress a .gz file and change its checksum.
    headers = {"User-Agent": f"wasserlearn/{__version__}", "Accept-Encoding": "identity"}
    with (
        requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response,
        path.open("wb") as file,
    ):
        response.raise_for_status()
        expected_bytes = int(response.headers.get("Content-Length", 0))
        with make_progress_bar(
            desc="Download", total=expected_bytes or None, unit="B", unit_scale=True
        ) as progress_bar:
            for chunk in response.iter_content(_CHUNK_BYTES):
                progress_bar.update(file.write(chunk))
                if max(expected_bytes, file.tell()) > MAX_DOWNLOAD_BYTES:
                    limit = f"{MAX_DOWNLOAD_BYTES >> 30} GiB"
                    raise ValueError(f"the response exceeds the limit of {limit}")
        if file.tell() < max(expected_bytes, 1):
            raise ValueError(f"the response was truncated after {file.tell():,} bytes")


def _verify_file(path: Path, expected_sha256: str | None) -> None:
    """Raise ValueError if the file is an HTML page, such as an error page, or has another hash."""
    with path.open("rb") as file:
        if _HTML_START.match(file.read(_HTML_SNIFF_BYTES)):
            raise ValueError("the file is an HTML page")
        if expected_sha256:
            file.seek(0)
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            if sha256 != expected_sha256.lower():
                raise ValueError(f"the file's SHA-256 is {sha256}, expected {expected_sha256}")
