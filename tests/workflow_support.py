"""The small configuration that the workflow tests share, and a parser of Snakemake's output."""

import re

# Contains a space and a non-ASCII letter, to test the quoting of paths.
ARCHIVE_NAME = "des boîtes.zip"
ACCURACY_TABLE = "results/tables/boxes_accuracy.csv"
SEED = 7


def make_config(source=ARCHIVE_NAME, **study_overrides):
    """Return a config with a small Gaussian experiment and a `laplace` study named "boxes"."""
    study = {
        "source": str(source),
        "mesh_points": 40,
        "normalize": "sphere",
        "reference": 0,
        "methods": ["laplace"],
        "k": [3],
        "label_rates": [0.5, 0.8],
        "confusion_rate": 0.5,
        "trials": 5,
        "chunks": 2,
    }
    gaussians = {
        "sizes": [40],
        "label_rates": [0.4],
        "runs": 4,
        "example_size": 20,
        "family": {"points": 12},
        "exact": {"sizes": [20], "runs": 2},
    }
    return {"seed": SEED, "gaussians": gaussians, "studies": {"boxes": study | study_overrides}}


def parse_scheduled_rules(output):
    """Return the sorted rule names of the jobs in the output of a run or a dry run."""
    return sorted(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))
