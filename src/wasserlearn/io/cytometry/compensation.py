"""Compensation of fluorescence spillover, with the matrix that an FCS file stores."""

import numpy as np

from wasserlearn.data.column_roles import resolve_column_indices
from wasserlearn.errors import InputError
from wasserlearn.io.cytometry.fcs_segments import Keywords

_SPILLOVER_KEYWORDS = ("$SPILLOVER", "SPILL", "$SPILL", "SPILLOVER")


class _UnusableSpillover(Exception):
    """The spillover matrix cannot be applied. The message gives the reason."""


def compensate_events(
    events: np.ndarray, detectors: list[str], keywords: Keywords, compensate: bool | str
) -> tuple[np.ndarray, str]:
    """Multiply the events by the inverse of the spillover matrix.

    Parameters
    ----------
    events : ndarray of shape (n_events, n_channels)
        A float64 array is modified in place.
    detectors : list of n_channels str
        The $PnN of each channel.
    keywords : dict of str to str
    compensate : bool or "auto"
        If the matrix is unusable, True raises an InputError and "auto" skips compensation. "auto"
        also skips it if the values are marked as transformed.

    Returns
    -------
    events : ndarray of shape (n_events, n_channels)
    provenance : str
        Whether the events were compensated, and if not, why.
    """
    if not compensate:
        return events, "not compensated, as requested"
    try:
        keyword, channel_indices, spillover = _parse_spillover(keywords, detectors)
    except _UnusableSpillover as reason:
        if compensate is True:
            raise InputError(
                f"the events cannot be compensated, because {reason}. Leave `compensate` unset."
            ) from reason
        return events, f"not compensated, because {reason}"
    # flowCore sets this keyword when it writes transformed values.
    if compensate == "auto" and keywords.get("TRANSFORMATION", "").lower() == "custom":
        return events, "not compensated, because the values are already transformed"
    # spillover[i, j] is the signal of fluorochrome i in detector j: observed = true @ spillover.
    events = np.asarray(events, float)
    events[:, channel_indices] = events[:, channel_indices] @ np.linalg.inv(spillover)
    return events, f"compensated with the matrix in {keyword}"


def _parse_spillover(keywords: Keywords, detectors: list[str]) -> tuple[str, list[int], np.ndarray]:
    """Parse the value "n, n detector names, n * n entries" of the first spillover keyword.

    Returns the keyword, the indices of its channels in `detectors`, and the `(n, n)` matrix.
    """
    present = [key for key in _SPILLOVER_KEYWORDS if keywords.get(key, "") not in ("", "0")]
    if not present:
        raise _UnusableSpillover("the file has no spillover matrix with channel names")
    fields = [field.strip() for field in keywords[present[0]].split(",")]
    try:
        size = int(fields[0])
        spillover = np.array(fields[size + 1 :], float).reshape(size, size)
    except ValueError as error:
        raise _UnusableSpillover("the spillover matrix is incomplete") from error
    try:
        return present[0], resolve_column_indices(fields[1 : size + 1], detectors), spillover
    except InputError as error:
        raise _UnusableSpillover(
            "the spillover matrix names other channels than the file has, as after an export"
        ) from error
