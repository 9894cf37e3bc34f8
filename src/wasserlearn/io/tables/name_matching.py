"""Matching of the names in a user's table to the names of the items: clouds, nodes or points."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher

import numpy as np

from wasserlearn.data.column_roles import normalize_name

_MIN_SIMILARITY = 0.8  # difflib's ratio, for two names to be a probable misspelling
_MAX_FUZZY_CANDIDATES = 200  # on each side, since all pairs are compared


class NameIndex:
    """Looks up items by name, tolerating letter case, a directory, a suffix and dropped zeros.

    Attributes
    ----------
    ambiguous_names : list of str
        The `names` that are equal to another one after case folding and Unicode normalization.
    """

    def __init__(self, names: list[str]) -> None:
        self._exact_indices = {name: index for index, name in enumerate(names)}
        self._indices_by_key = defaultdict(list)
        for index, name in enumerate(names):
            self._indices_by_key[_make_key(name)].append(index)
        self.ambiguous_names = [
            names[index]
            for indices in self._indices_by_key.values()
            if len(indices) > 1
            for index in indices
        ]
        for index, name in enumerate(names):
            unpadded_name = name.lstrip("0") or "0"  # a spreadsheet saves 007 as 7
            if name.isdecimal() and name != unpadded_name:
                self._indices_by_key[unpadded_name].append(index)

    def find_indices(self, queries: Iterable[str]) -> np.ndarray:
        """Return the item index for each of `queries`, or -1 where there is no unique match."""
        return np.array([self._find_index(query) for query in queries])

    def _find_index(self, query: str) -> int:
        for spelling in (query, _remove_suffix(query)):
            if spelling in self._exact_indices:
                return self._exact_indices[spelling]
            path_parts = _make_key(spelling).split("/")
            for start in range(len(path_parts)):  # drop one leading directory at a time
                indices = self._indices_by_key.get("/".join(path_parts[start:]), [])
                if len(indices) == 1:
                    return indices[0]
        return -1


def find_fuzzy_match(queries: list[str], names: list[str]) -> tuple[str, str] | None:
    """Return the first query and name that have the same numbers and similar letters, if any."""
    names_by_numbers = defaultdict(list)
    for name in names:
        numbers, letters = _split_numbers_and_letters(name)
        names_by_numbers[numbers].append((name, letters))
    for query in queries[:_MAX_FUZZY_CANDIDATES]:
        numbers, query_letters = _split_numbers_and_letters(_remove_suffix(query))
        for name, letters in names_by_numbers[numbers][:_MAX_FUZZY_CANDIDATES]:
            is_similar = SequenceMatcher(None, query_letters, letters).ratio() >= _MIN_SIMILARITY
            is_substring = query_letters in letters or letters in query_letters
            if is_similar or (numbers and is_substring):
                return query, name
    return None


def _make_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")


def _remove_suffix(name: str) -> str:
    return re.sub(r"\.[A-Za-z]\w*(\.gz)?$", "", name)


def _split_numbers_and_letters(name: str) -> tuple[tuple[str, ...], str]:
    """Return the digit runs of `name` without leading zeros, and its normalized remainder."""
    numbers = tuple(digits.lstrip("0") for digits in re.findall(r"\d+", name))
    return numbers, re.sub(r"\d+", "", normalize_name(_make_key(name)))
