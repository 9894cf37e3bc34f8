"""Time each feature and a peer library in the same run, and print Markdown tables."""

import argparse
from importlib import import_module
from pathlib import Path

GROUPS = [
    "assignment",
    "shapes",
    "plans",
    "fast_paths",
    "processors",
    "graphs",
    "p_laplace",
    "modelnet",
    "classifier",
    "poses",
    "collections",
    "wide",
    "large_cohort",
    "tissue",
    "conclusions",
    "study_designs",
    "comparisons",
    "added_value",
    "exploring",
    "observables",
    "bounds",
    "large_spaces",
    "interfaces",
    "scale",
    "pointnet",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {GROUPS}; all by default")
parser.add_argument(
    "--data", type=Path, default=Path("../shared/data"), help="the directory of the real data sets"
)
arguments = parser.parse_args()
for group in arguments.groups or GROUPS:
    print(f"\n### {group}\n")
    import_module(f"benchmarks.{group}").run_benchmark(arguments.data.resolve())
