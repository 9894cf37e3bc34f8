"""Conversion between the user's partial class labels and class indices."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from wasserlearn._native.jit import jit_entry
from wasserlearn.errors import InputError

UNLABELED = -1
_TIE_TOLERANCE = 1e-7
_CONTINUOUS_MESSAGE = "y holds continuous values, but labels must be classes. Bin them."
_NUMBER_PATTERN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?"


def _get_labeled_mask(y: np.ndarray) -> np.ndarray:
    if y.dtype.kind in "iub":
        return y.astype(np.int64) != UNLABELED
    if y.dtype.kind == "f":
        is_labeled = ~np.isnan(y)
        labels = y[is_labeled]
        if not (np.isfinite(labels) & (labels == np.round(labels))).all():
            raise InputError(_CONTINUOUS_MESSAGE)
        if is_labeled.all() and (y == UNLABELED).any():
            raise InputError(
                "y holds -1.0, which could be a class or mean unlabelled. Mark unlabelled items "
                "with NaN, or pass integers."
            )
        return is_labeled
    if y.dtype.kind in "US":
        return np.char.str_len(y) > 0
    is_labeled = ~pd.isna(y)
    is_labeled[is_labeled] = (y[is_labeled] != "") & (y[is_labeled] != UNLABELED)
    return is_labeled


def check_labels(y: Any, sample_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `y` as an array of shape (sample_count,), and the mask of its labeled entries."""
    if isinstance(y, list | tuple) and len(set(map(type, y))) > 1:
        y = np.array(y, object)  # NumPy would convert a NaN among strings to the class "nan"
    y = np.asarray(y)
    if y.shape != (sample_count,):
        raise InputError(f"y has shape {y.shape}, but it needs a label for each of {sample_count}.")
    return y, _get_labeled_mask(y)


def encode_labels(y: Any, sample_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each sample's class index, which is -1 if it is unlabeled.

    Unlabeled is -1 among integers, and None, NaN or "" otherwise.
    """
    y, is_labeled = check_labels(y, sample_count)
    if not is_labeled.any():
        raise InputError("No item has a label. Label at least one of each class.")
    try:
        classes = np.unique(y[is_labeled])
    except TypeError as error:
        raise InputError("y mixes strings and numbers. Use one type of label.") from error
    if y.dtype == object and any(isinstance(label, float) and label % 1 for label in classes):
        raise InputError(_CONTINUOUS_MESSAGE)
    if classes.tolist() == [1] and (y[~is_labeled] == UNLABELED).any():
        raise InputError(
            "y holds only -1 and 1, and -1 means unlabelled. If they are two classes, use 0 and 1."
        )
    codes = np.full(sample_count, UNLABELED)
    codes[is_labeled] = np.searchsorted(classes, y[is_labeled])
    if y.dtype == object and all(isinstance(label, Real) for label in classes):
        classes = np.array(
            classes.tolist()
        )  # scikit-learn's metrics reject numbers of dtype object
    return classes, codes


def decode_labels(classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Convert class indices to labels, and -1 to the unlabeled marker of their dtype."""
    if (codes != UNLABELED).all():
        return classes[codes]
    if classes.dtype.kind in "ub":
        classes = classes.astype(np.int64)
    marker = {"i": UNLABELED, "f": np.nan, "U": "", "S": b""}.get(classes.dtype.kind)
    return np.append(classes, np.array([marker], classes.dtype))[codes]


def reject_measurements(labels: np.ndarray) -> None:
    """Raise if strings read from a file are numbers that look continuous.

    Numbers are accepted as classes if they are few and repeated, or count up from 0 or 1.
    """
    strings = pd.Series(labels[labels != ""]).str.replace(",", ".")
    if not strings.str.fullmatch(_NUMBER_PATTERN).all():
        return
    values = np.unique(strings.to_numpy().astype(float))
    are_integers = not (values % 1).any()
    if len(values) < 5 or (are_integers and values[0] >= 0 and values[-1] <= 1.25 * len(values)):
        return
    if len(values) > (20 if are_integers else 10) or len(values) > len(strings) / 2:
        raise InputError(
            f"The labels are {len(values)} different numbers from {values[0]:g} to {values[-1]:g}, "
            "like a measurement. Use wasserlearn regress, or the method regressor in a study. "
            "If they are classes, put a letter before each."
        )


@jit_entry
def select_best_classes(scores: np.ndarray) -> np.ndarray:
    """Return the argmax of each row of the nonnegative `(n_samples, n_classes)` `scores`.

    The result is -1 for a row of zeros. Among scores equal up to rounding, the first class wins.
    """
    codes = np.full(len(scores), UNLABELED)
    for sample in range(len(scores)):
        threshold = 0.0
        for code in range(scores.shape[1]):
            if scores[sample, code] > threshold:
                codes[sample] = code
                threshold = scores[sample, code] + _TIE_TOLERANCE
    return codes
