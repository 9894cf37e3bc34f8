"""Inference of a column's role from its name. A recognized name overrides inference from values."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wasserlearn.errors import InputError, format_list, warn_user

_ID = r"(id|no|nr|number|name|code)?"
_SUBJECT = r"(patient|subject|donor|individual|participant|person|mouse|animal)" + _ID
_ROW = r"(row|point|event|cell)"
#: For each role, regular expressions for the normalized column name, the most specific first.
ROLE_PATTERNS = {
    "saved index": [r"|unnamed:?\d*|row(names?)?|_*index(level0_*)?"],
    "index": [
        rf"({_ROW}|sample|cloud|node|file|origin(al)?sample)?(index|idx|id|no|nr|number|#)",
        "event(count)?",
    ],
    "time": [
        r"(computed|elapsed|acquisition)?time(stamp|point)?(\d|[ml]sw|m?s|sec|min|\(.*\))?",
        "hdrtm?|frame",
    ],
    "name": [r"(fcs)?(file|sample|cloud|shape|bag|node)(id|name)?|(fcs)?name", "id|" + _SUBJECT],
    "cloud": [
        f"{word}(id|name)?"
        for word in ("cloud", "sample", "bag", "shape", "patient", "subject", "donor", "file")
    ]
    + ["origident", "id", "name"],
    "label": ["label", "labels", "class", "category", "diagnosis", "condition", "target"],
    "cluster": ["cluster(id)?|leiden|louvain|celltype"],
    "cell type": ["celltypes?"],
    "point type": [
        "celltypes?",
        r".*celltypes?.*|(cell)?(phenotype|annotation|population|lineage)s?",
        r"(cell|point)(class|label|category)|(point)?type|classification",
    ],
    "image": [r"(image|img|roi|core|fov|library)" + _ID],
    "category": [r"(node|edge|atom|bond)?(labels?|type|kind|class|category|colou?r)|atom|element"],
    "subject": [_SUBJECT],
    "batch": ["batch" + _ID],
    "origin": [r"(site|hospital|cent(er|re)|plate|run|lab|instrument|operator)" + _ID],
    "mass": ["mass", "weight"],
    "length": ["length", "distance|dist"],
    "weight": ["weight", "value|strength"],
}
_NON_COORDINATE_ROLES = (
    "saved index",
    "index",
    "time",
    "name",
    "cloud",
    "label",
    "cluster",
    "batch",
)
_ENDPOINT_NAMES = [
    ("source", "target"), ("from", "to"), ("u", "v"), ("i", "j"), ("src", "dst"),
    ("start", "end"), ("fromnodeid", "tonodeid"), ("sourcenode", "targetnode"), ("head", "tail"),
    *((word + a, word + b) for word in ("node", "protein", "gene", "id") for a, b in ("12", "ab")),
]  # fmt: skip
# These names denote colors, normals and acquisition diagnostics only if the other columns
# identify the table as a 3-D scan or as mass cytometry.
_SCAN_ATTRIBUTE = re.compile(r"[rgb]f?|red|green|blue|alpha|rgba?|n[xyz]|normal[xyz]|intensity")
_MASS_CYTOMETRY_CHANNEL = re.compile(r"(event|cell)length|\(?[a-z]{1,2}\d{2,3}\)?d[id]")
_MASS_CYTOMETRY_QC = re.compile(r"(event|cell)length|center|offset|width|residual|beaddist")

_POSITION_WORD = (
    r"(?:cell|cent(?:roid|er|re)|pos(?:ition)?|loc(?:ation)?|coord(?:inate)?s?|spatial|global|local"
    r"|[uμ]m|microns?|px|pixels?|[():\[\]])"
)
#: A normalized name such as "centroidxμm". scikit-image and AnnData number the axes instead.
_POSITION_NAME = re.compile(
    rf"{_POSITION_WORD}*(?P<letter>[xyz]){_POSITION_WORD}*|(?:centroid|spatial)(?P<digit>\d)"
)


def normalize_name(name: object) -> str:
    """Remove letter case, spaces, dots, hyphens and underscores from a name."""
    return re.sub(r"[\s_.-]+", "", str(name)).casefold()


def matches_role(column_name: str, *roles: str) -> bool:
    """Test whether `column_name` matches a pattern of any of `roles`."""
    patterns = (pattern for role in roles for pattern in ROLE_PATTERNS[role])
    return any(re.fullmatch(pattern, normalize_name(column_name)) for pattern in patterns)


def find_columns_by_role(column_names: Iterable[str], role: str) -> list[str]:
    """Return the names that match the first of the role's patterns to match any name."""
    column_names = list(column_names)
    for pattern in ROLE_PATTERNS[role]:
        if matches := [
            name for name in column_names if re.fullmatch(pattern, normalize_name(name))
        ]:
            return matches
    return []


def find_endpoint_columns(column_names: Iterable[str]) -> tuple[str, str] | None:
    """Return the names of the columns that hold an edge's two endpoints, if there are any."""
    names = {normalize_name(name): name for name in column_names}
    for source, target in _ENDPOINT_NAMES:
        if source in names and target in names:
            return names[source], names[target]
    return None


def find_position_columns(column_names: Iterable[str]) -> list[tuple[str, ...]]:
    """Return each set of 2 or 3 names that denote a position and differ only in their axis."""
    axes_by_template: dict[tuple[str, str], dict[str, str]] = {}
    for name in column_names:
        if match := _POSITION_NAME.fullmatch(normalize_name(name)):
            start, end = match.span(match.lastgroup or 0)
            axes = axes_by_template.setdefault((match.string[:start], match.string[end:]), {})
            # R names a saved index "X", and it precedes any column "x".
            axes[match.string[start:end]] = name
    return [
        tuple(axes[axis] for axis in sorted(axes))
        for axes in axes_by_template.values()
        if "".join(sorted(axes)) in ("xy", "xyz", "01", "012", "12", "123")
    ]


def get_non_coordinate_mask(column_names: Sequence[str]) -> list[bool]:
    """Flag the columns whose names denote an index, a time, a label or an attribute."""
    names = list(map(normalize_name, column_names))
    patterns = []
    if {"x", "y", "z"} <= set(names):
        patterns.append(_SCAN_ATTRIBUTE)
    if any(map(_MASS_CYTOMETRY_CHANNEL.fullmatch, names)):
        patterns.append(_MASS_CYTOMETRY_QC)
    return [
        matches_role(name, *_NON_COORDINATE_ROLES)
        or any(pattern.fullmatch(name) for pattern in patterns)
        for name in names
    ]


def warn_excluded_columns(column_names: Sequence[str]) -> None:
    """Tell the user which numeric columns are not used as coordinates."""
    if column_names:
        warn_user(
            f"Column {format_list(column_names)} looks like an index, a time, a label or the like, "
            "and is not used as a coordinate. To choose the coordinates, set `columns`."
        )


def is_design_column(column_name: str) -> bool:
    """Test whether a name denotes a subject, a batch or a site rather than an outcome."""
    return matches_role(column_name, "subject", "batch", "origin")


def find_subject_column(columns: Mapping[str, np.ndarray]) -> str | None:
    """Return the first column that is named like a subject and has a repeated value."""
    for name, strings in columns.items():
        values = strings[strings != ""]
        level_count = len(set(values.tolist()))
        # "group" often names the arms of a study, but a study has only a few arms.
        has_many_groups = normalize_name(name) == "group" and level_count >= max(8, len(values) / 5)
        if (matches_role(name, "subject") or has_many_groups) and level_count < len(values):
            return name
    return None


def find_batch_column(column_names: Iterable[str]) -> str | None:
    """Return the first column that is named like a batch."""
    return next(iter(find_columns_by_role(column_names, "batch")), None)


def resolve_column_indices(requested: Sequence[object], *name_lists: Sequence[str]) -> list[int]:
    """Find each requested column by its name in any of `name_lists`, or by its 1-based position."""
    named = [(index, name) for names in name_lists for index, name in enumerate(names)]
    indices = []
    for key in map(str, requested):
        matches = {index for index, name in named if name == key} or {
            index for index, name in named if normalize_name(name) == normalize_name(key)
        }
        if not matches and key.isdecimal() and len(key) < 10 and 0 < int(key) <= len(name_lists[0]):
            matches = {int(key) - 1}
        if len(matches) != 1:
            problem = "several columns" if matches else "no column"
            raise InputError(f"it has {problem} {key!r}. It has {format_list(name_lists[0], 30)}.")
        indices.append(matches.pop())
    return indices
