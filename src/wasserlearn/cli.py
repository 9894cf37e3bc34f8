"""The `wasserlearn` command. Heavy imports are deferred until a subcommand needs them."""

import argparse
import gc
import os
import sys
import warnings
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from wasserlearn import __version__
from wasserlearn.errors import InputError, SolverError
from wasserlearn.options import (
    COMPARE_OPTIONS,
    EXPLORE_OPTIONS,
    POA_OPTIONS,
    PREDICT_OPTIONS,
    SUPERVISED_OPTIONS,
    Option,
    check_numeric_options,
    format_option_names,
)

_EXIT_STATUS_INTERRUPTED = 130  # 128 + SIGINT
_GC_THRESHOLD = 100_000  # a large graph is millions of objects, none of them garbage
_INPUT_PATH_ARGUMENTS = ("clouds", "file", "model", "labels", "metadata", "masses")
_POSITIONAL_HELP = {
    "clouds": "a directory or archive of FCS, meshes, points, SWC, images or graphs; or a table, "
    "NPZ or H5AD",
    "model": "the model.npz that classify or regress wrote",
    "file": "a graph (.mtx .edges .csv .gml .graphml), distances or points (.csv .npy)",
}
_EXAMPLES = {
    "classify": [
        "classify meshes/ --labels labels.csv --normalize sphere --out result",
        "classify samples/ --labels info.csv --columns CD3,CD19 --arcsinh 150 --out result",
    ],
    "regress": ["regress samples/ --labels info.csv --label-column age --out result"],
    "compare": ["compare samples/ --labels info.csv --reference-level healthy --out changes"],
    "explore": ["explore samples/ --metadata info.csv --arcsinh 150 --out overview"],
    "example": ["example cohort demo"],
    "predict": ["predict result/model.npz new_meshes/ --out new"],
    "run": ["run --cores 2 offline", "run study_mine --configfile mine.yaml"],
    "poa": [
        "poa network.gml --largest-component --out map",
        "poa distances.csv --components 2 --out map",
    ],
}


def snakefile() -> Path:
    """Locate the workflow, for Snakemake's `module` directive or its `--snakefile`.

    Returns
    -------
    path : Path
        The Snakefile: inside the package in a wheel, and at the root in a checkout.

    Examples
    --------
    >>> snakefile().is_file()
    True
    """
    package_directory = Path(__file__).parent
    wheel_path = package_directory / "project" / "Snakefile"
    return wheel_path if wheel_path.exists() else package_directory.parents[1] / "Snakefile"


def _get_epilog_keywords(*commands: str) -> dict[str, Any]:
    """Return the keywords of `ArgumentParser` that end its help with examples of `commands`."""
    lines = [f"  wasserlearn {line}" for command in commands for line in _EXAMPLES[command]]
    epilog = "\n".join(["examples:", *lines])
    return {"epilog": epilog, "formatter_class": argparse.RawDescriptionHelpFormatter}


def _add_command(subparsers: Any, name: str, summary: str) -> argparse.ArgumentParser:
    epilog_keywords = _get_epilog_keywords(name)
    return subparsers.add_parser(name, help=summary, description=summary, **epilog_keywords)


def _add_analysis_arguments(
    parser: argparse.ArgumentParser,
    positional_names: list[str],
    options: list[Option],
    fits_model: bool = True,
) -> None:
    """Add the inputs, the `options` and `--out`; and, if it `fits_model`, threads and seed."""
    for name in positional_names:
        parser.add_argument(name, help=_POSITIONAL_HELP[name])
    for option in options:
        default_suffix = "" if option.default in (None, False) else f" ({option.default})"
        parser.add_argument(
            option.flag,
            default=option.default,
            help=option.help + default_suffix,
            **option.type.argparse_keywords,
        )
    if fits_model:
        parser.add_argument(
            "--n-jobs", type=int, default=-1, metavar="N", help="threads (all cores)"
        )
        parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="output directory")


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of all subcommands."""
    parser = argparse.ArgumentParser(
        "wasserlearn",
        description="Learn from point clouds and metric spaces.",
        **_get_epilog_keywords(*_EXAMPLES),
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    for name, summary, options in (
        ("classify", "classify clouds from the labels of some of them", SUPERVISED_OPTIONS),
        ("regress", "estimate a number for each cloud from those of some", SUPERVISED_OPTIONS),
        ("compare", "test which populations differ in abundance or state", COMPARE_OPTIONS),
        ("explore", "map unlabeled clouds, and find clusters and outliers", EXPLORE_OPTIONS),
    ):
        _add_analysis_arguments(_add_command(subparsers, name, summary), ["clouds"], options)

    predict = _add_command(subparsers, "predict", "predict new clouds with a saved model")
    _add_analysis_arguments(predict, ["model", "clouds"], PREDICT_OPTIONS, fits_model=False)
    predict.set_defaults(compensate=None)  # None uses the value that is stored with the model

    poa = _add_command(
        subparsers, "poa", "map a network, a distance matrix or points by principal observables"
    )
    _add_analysis_arguments(poa, ["file"], POA_OPTIONS)

    example = _add_command(subparsers, "example", "write small synthetic data for the tutorials")
    example.add_argument("kind", choices=["cohort", "shapes", "network"], help="the data set")
    example.add_argument("directory", type=Path, help="a new or empty directory")

    subparsers.add_parser(
        "run", help="run the workflow in this directory; takes Snakemake's arguments"
    )
    return parser


def _format_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> str:
    if category is UserWarning:
        return f"Note: {format_option_names(str(message), as_flags=True)}\n"
    return f"{category.__name__}: {message}\n"


def _run_command(command_name: str, options: dict[str, Any]) -> None:
    """Check the arguments that need no heavy import, then import and run the subcommand."""
    input_paths = [Path(options[name]) for name in _INPUT_PATH_ARGUMENTS if options.get(name)]
    for path in input_paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    check_numeric_options(options)

    gc.disable()  # imports create many objects and no garbage; collecting costs half a second
    from wasserlearn.commands.compilation import register_compilation_listener
    from wasserlearn.commands.output_directory import reserve_output_directory

    command = import_module(f"wasserlearn.commands.{command_name}")
    register_compilation_listener(options.get("n_jobs", 1))
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    gc.enable()

    with (
        reserve_output_directory(options["out"], command_name, options, input_paths)
        if "out" in options
        else nullcontext()
    ):
        command.run(options)


def main() -> None:
    """Run the command line. An expected error exits with its message and no traceback."""
    if sys.argv[1:2] == ["run"]:
        snakemake_command = [sys.executable, "-m", "snakemake", "--snakefile", str(snakefile())]
        os.execv(sys.executable, [*snakemake_command, *sys.argv[2:]])
    options = vars(build_parser().parse_args())
    warnings.formatwarning = _format_warning
    try:
        _run_command(options.pop("command"), options)
    except (InputError, SolverError, OSError, MemoryError) as error:
        sys.exit(f"wasserlearn: {format_option_names(str(error), as_flags=True)}")
    except KeyboardInterrupt:
        sys.exit(_EXIT_STATUS_INTERRUPTED)
