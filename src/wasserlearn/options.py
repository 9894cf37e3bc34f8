"""The options that the command and the workflow share, each declared once.

The command's arguments, the config's schema and its defaults all derive from these lists. Only the
standard library is imported, so that `--help` is instant and the Snakefile may import this module.
"""

import re
from argparse import ArgumentTypeError, BooleanOptionalAction
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from wasserlearn.errors import InputError


class OptionType(NamedTuple):
    """The values that an option accepts, as a JSON schema and as keywords of `add_argument`."""

    schema: dict[str, Any]
    argparse_keywords: dict[str, Any]


class Option(NamedTuple):
    """An option. `name` is its key in the config and its keyword in the library."""

    name: str
    type: OptionType
    default: Any
    help: str

    @property
    def flag(self) -> str:
        """The option's name on the command line."""
        return "--" + self.name.replace("_", "-")

    @property
    def schema(self) -> dict[str, Any]:
        """The type's JSON schema, which also accepts null if that is the default."""
        schema = self.type.schema
        if self.default is not None:
            return schema
        if "enum" in schema:
            return schema | {"enum": [None, *schema["enum"]]}
        return schema | {"type": ["null", *schema["type"]]}


def _parse_count_or_auto(string: str) -> int | str:
    try:
        return string if string == "auto" else int(string)
    except ValueError:
        raise ArgumentTypeError(f"{string!r} is neither an integer nor 'auto'") from None


def _split_names(string: str) -> list[str]:
    return [name.strip() for name in string.split(",")]


def _make_string_type(metavar: str) -> OptionType:
    return OptionType({"type": ["string"]}, {"metavar": metavar})


def _make_positive_type(metavar: str) -> OptionType:
    schema = {"type": ["number"], "exclusiveMinimum": 0}
    return OptionType(schema, {"type": float, "metavar": metavar})


def _make_integer_type(minimum: int) -> OptionType:
    return OptionType({"type": ["integer"], "minimum": minimum}, {"type": int, "metavar": "N"})


def _make_choice_type(*choices: str) -> OptionType:
    return OptionType({"enum": list(choices)}, {"choices": choices})


_FLAG = OptionType({"type": ["boolean"]}, {"action": "store_true"})
_FLAG_OR_AUTO = OptionType({"enum": [True, False, "auto"]}, {"action": BooleanOptionalAction})
_COUNT = _make_integer_type(1)
_PERMUTATION_COUNT = _make_integer_type(19)  # fewer cannot give p = 0.05
_COUNT_OR_AUTO = OptionType(
    {"type": ["integer", "string"], "minimum": 1, "pattern": "^auto$"},
    {"type": _parse_count_or_auto, "metavar": "N"},
)
_FILE = _make_string_type("FILE")
_KEY = _make_string_type("KEY")
_COLUMN = OptionType({"type": ["string", "integer"]}, {"metavar": "COLUMN"})
_STRING_OR_INTEGER = OptionType(_COLUMN.schema, {"metavar": "TEXT"})
_COLUMNS = OptionType(
    {"type": ["array"], "minItems": 1, "items": _COLUMN.schema},
    {"type": _split_names, "metavar": "A,B,..."},
)

_REPORT_COLUMNS = Option(
    "report_columns", _COLUMNS, None, "further columns to show in the report, such as age"
)
_NAME_COLUMN = Option("name_column", _COLUMN, None, "the column of that table with the cloud names")
_METADATA = Option("metadata", _FILE, None, "a table of names and further columns")

#: The read options that `predict` may override; it takes the others from the saved model.
_OVERRIDABLE_READ_OPTIONS = [
    Option("columns", _COLUMNS, None, "the coordinates: names, or positions from 1"),
    Option("weight_column", _COLUMN, None, "the mass of each point"),
    Option("cloud_column", _COLUMN, None, "in one long table, the name of each row's cloud"),
    Option("type_column", _COLUMN, None, "each point's type, such as a cell type; or 'none'"),
    Option("position_columns", _COLUMNS, None, "each cell's position in a tissue; or 'none'"),
    Option("obsm", _KEY, None, "in AnnData, the coordinates, such as X_pca"),
    Option("layer", _KEY, None, "in AnnData, the layer to use instead of X"),
    Option("compensate", _FLAG_OR_AUTO, "auto", "apply the spillover matrix of FCS files"),
    Option("max_points", _COUNT, None, "subsample larger clouds to N points"),
]
READ_OPTIONS = [
    *_OVERRIDABLE_READ_OPTIONS,
    Option("mesh_points", _COUNT, 2048, "the number of points to sample from a mesh"),
]
LABEL_OPTIONS = [
    Option("labels", _FILE, None, "a table of names and labels; by default, class directories"),
    Option("label_column", _COLUMN, None, "the column of labels"),
    _NAME_COLUMN,
    Option("unlabelled", _STRING_OR_INTEGER, None, "the marker of no label, such as -1; or 'none'"),
    Option("group", _COLUMN, None, "the column of subjects; 'none' if each has one sample"),
    Option("batch", _COLUMN, None, "the column of batches; 'none' if there are none"),
    Option("covariates", _COLUMNS, None, "columns to adjust for, such as age and sex"),
]
#: The options that replace `label_column` for a censored time.
EVENT_OPTIONS = [
    Option("time", _COLUMN, None, "the column of follow-up times"),
    Option("event", _COLUMN, None, "the column with 1 for an event and 0 for a censored time"),
]
_HORIZON = Option(
    "horizon",
    _make_positive_type("TIME"),
    None,
    "the time for the calibration; by default the median",
)
_SCALE_OPTIONS = [
    Option("arcsinh", _make_positive_type("COFACTOR"), None, "use arcsinh(x / COFACTOR)"),
    Option("standardize", _FLAG_OR_AUTO, "auto", "give every coordinate the same scale"),
]
EMBEDDING_OPTIONS = [
    Option(
        "normalize", _make_choice_type("center", "sphere", "rms"), None, "for shapes, use sphere"
    ),
    Option(
        "pose", _make_choice_type("auto", "fixed", "any", "bent"), "auto", "any for rotated shapes"
    ),
    *_SCALE_OPTIONS,
    Option("transport", _make_choice_type("lot", "hk"), "lot", "hk if total mass matters"),
    Option("hk_scale", _make_positive_type("LENGTH"), None, "the length scale of hk transport"),
]
GRAPH_OPTIONS = [Option("k", _COUNT_OR_AUTO, "auto", "the number of neighbors of each cloud")]
_EVALUATION_OPTIONS = [
    Option("permutations", _PERMUTATION_COUNT, 99, "the maximum number for the p-value"),
    Option("point_scores", _FLAG, False, "also write a score for every point"),
]
_EXPLORATION_OPTIONS = [
    _METADATA,
    Option(
        "distances", _make_choice_type("linear", "exact"), None, "also write the distance matrix"
    ),
]
_COMPARISON_OPTIONS = [
    Option("reference_level", _STRING_OR_INTEGER, None, "the class to compare the others with"),
    Option("assignments", _FLAG, False, "also write the population of every point"),
]

#: The options of `classify` and `regress`.
SUPERVISED_OPTIONS = [
    *READ_OPTIONS,
    *LABEL_OPTIONS,
    *EMBEDDING_OPTIONS,
    *GRAPH_OPTIONS,
    *_EVALUATION_OPTIONS,
    _REPORT_COLUMNS,
]
#: The options of `survival`.
SURVIVAL_OPTIONS = [
    *EVENT_OPTIONS,
    _HORIZON,
    *(option for option in SUPERVISED_OPTIONS if option.name != "label_column"),
]
#: The options of `explore`.
EXPLORE_OPTIONS = [
    *READ_OPTIONS,
    *_EXPLORATION_OPTIONS,
    _NAME_COLUMN,
    Option("batch", _COLUMN, None, "the column of batches, whose effect is removed"),
    *EMBEDDING_OPTIONS,
    *GRAPH_OPTIONS,
    _REPORT_COLUMNS,
]
#: The options of `compare`.
COMPARE_OPTIONS = [
    *READ_OPTIONS,
    *LABEL_OPTIONS,
    *_COMPARISON_OPTIONS,
    *_SCALE_OPTIONS,
    _REPORT_COLUMNS,
]
#: The options of `predict`.
PREDICT_OPTIONS = [*_OVERRIDABLE_READ_OPTIONS, _METADATA, _NAME_COLUMN, _REPORT_COLUMNS]
#: The options of a config entry under `studies`.
STUDY_OPTIONS = [
    *SUPERVISED_OPTIONS,
    *EVENT_OPTIONS,
    _HORIZON,
    *_EXPLORATION_OPTIONS,
    *_COMPARISON_OPTIONS,
]
#: The options of `poa`, and of a config entry under `poa`.
POA_OPTIONS = [
    Option("components", _COUNT, 3, "the number of observables"),
    Option("largest_component", _FLAG, False, "use only a graph's largest connected component"),
    Option(
        "kind",
        _make_choice_type("graph", "distances", "points"),
        None,
        "the contents of a table, if ambiguous",
    ),
    Option("length", _COLUMN, None, "the edge lengths; 'none' sets all to 1"),
    Option("strength", _COLUMN, None, "the edge strengths, whose reciprocals are the lengths"),
    Option("masses", _FILE, None, "a table of names and masses"),
    _METADATA,
    Option("color", _COLUMN, None, "a node attribute or a column of the metadata"),
    _REPORT_COLUMNS,
    Option("metric", _make_string_type("NAME"), "euclidean", "for points: any of SciPy's"),
    Option("columns", _COLUMNS, None, "for points: the coordinates"),
    Option("n_init", _COUNT_OR_AUTO, "auto", "the number of search starts for each observable"),
]

_ALL_OPTIONS = STUDY_OPTIONS + POA_OPTIONS
#: The library's parameters that have another name in the command and the config.
_OPTION_NAMES_BY_PARAMETER = {"n_components": "components", "scale": "hk_scale"}
#: Matches `name` and name=; and a quoted string, which is the user's text and is not rewritten.
_OPTION_REFERENCE = re.compile(r"(?<!\w)'[^'\n]*'|`(?P<mentioned>\w+)`|\b(?P<assigned>\w+)=")


def format_option_names(message: str, as_flags: bool) -> str:
    """Rewrite the option names in `message` as command-line flags, or else as config keys."""
    flags = {option.name: option.flag for option in _ALL_OPTIONS}

    def format_reference(match: re.Match[str]) -> str:
        parameter = match["mentioned"] or match["assigned"]
        name = _OPTION_NAMES_BY_PARAMETER.get(parameter, parameter)
        if name not in flags:
            return match[0]
        if match["mentioned"]:
            return flags[name] if as_flags else f"`{name}`"
        return f"{flags[name]} " if as_flags else f"{name}: "

    return _OPTION_REFERENCE.sub(format_reference, message)


def check_numeric_options(settings: Mapping[str, Any]) -> None:
    """Raise `InputError` for a number in `settings` that is out of its option's range."""
    for option in _ALL_OPTIONS:
        value, schema = settings.get(option.name), option.schema
        if isinstance(value, int | float) and value < schema.get("minimum", value):
            raise InputError(f"{option.name}={value} must be at least {schema['minimum']}.")
        if value is not None and "exclusiveMinimum" in schema and not 0 < value < float("inf"):
            raise InputError(f"{option.name}={value} must be positive.")


def select_options(options: Iterable[Option], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the value in `settings` of each of `options`, by name."""
    return {option.name: settings[option.name] for option in options}
