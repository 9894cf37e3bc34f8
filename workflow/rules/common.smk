# The validated configuration, and the helpers that all rule files share.

import atexit
import re
import sys
from pathlib import Path

from snakemake.utils import available_cpu_count

PROJECT_DIRECTORY = Path(str(workflow.current_basedir)).resolve().parents[1]
# Jobs inherit sys.path, so a conda environment needs only the package's dependencies.
if (PROJECT_DIRECTORY / "src").is_dir():  # a clone
    sys.path.insert(0, str(PROJECT_DIRECTORY / "src"))
else:  # a wheel: <site-packages>/wasserlearn/project
    sys.path.append(str(PROJECT_DIRECTORY.parents[1]))

from wasserlearn._workflow.configuration import get_enabled_entries, load_config
from wasserlearn._workflow.hashing import compute_code_hash, compute_module_hash
from wasserlearn._workflow.job import print_error_messages
from wasserlearn._workflow.working_directory import prepare_working_directory
from wasserlearn.errors import InputError

IS_MAIN_WORKFLOW = Path(str(workflow.main_snakefile)).resolve().parent == PROJECT_DIRECTORY
try:
    config.update(load_config(PROJECT_DIRECTORY, config, IS_MAIN_WORKFLOW))
except InputError as error:
    print(error, file=sys.stderr)
    raise SystemExit(1)

# Default to all cores here: `cores` in the default profile would override --profile and -j.
if (
    IS_MAIN_WORKFLOW
    and workflow.resource_settings.cores is None
    and workflow.resource_settings.nodes is None
):
    workflow.resource_settings.cores = available_cpu_count()
    workflow.register_resource("_cores", available_cpu_count())
CORE_COUNT = workflow.resource_settings.cores or 1

SEED = config["seed"]
STUDIES = get_enabled_entries(config, "studies", "study_defaults")
SPACES = get_enabled_entries(config, "poa", "poa_defaults")
CONDA_ENVIRONMENT = str(PROJECT_DIRECTORY / "envs/wasserlearn.yaml")
TORCH_CONDA_ENVIRONMENT = str(PROJECT_DIRECTORY / "envs/pointnet.yaml")


def make_regex_union(names):
    """Return a pattern that matches exactly the given names, or nothing if there are none."""
    return "|".join(map(re.escape, names)) or "(?!)"


def get_code_hash(script_name):
    """Hash a script and all package code that it imports. Snakemake tracks only the script."""
    return compute_code_hash(PROJECT_DIRECTORY / f"workflow/scripts/{script_name}.py")


def get_dispatch_code_hash(script_name, function_name):
    """Hash a script and the module of the function that it imports by name at run time."""
    module_name = function_name.rpartition(".")[0]
    return get_code_hash(script_name) + compute_module_hash(module_name)


def get_figure_paths(name):
    return [f"results/figures/{name}.pdf", f"results/figures/{name}.png"]


def get_table_path(name):
    return f"results/tables/{name}.csv"


def get_space_kind(space):
    """Return which POA paper experiment an entry under `poa` is; "file" for a user's space."""
    return next((kind for kind in ("images", "tree", "line") if kind in space), "file")


wildcard_constraints:
    chunk=r"\d+",
    k=r"\d+|auto",
    n=r"\d+",
    rate=r"[\d.e-]+",
    study=make_regex_union(STUDIES),
    subdirectory=r"(?:/classifier)?",


onstart:
    prepare_working_directory()


onerror:
    atexit.register(print_error_messages)
