"""Graph classification: accuracy, and the contribution of each block."""

import warnings
from pathlib import Path

import wasserlearn as wl
from benchmarks.ablation import print_ablation_header, print_ablation_row, split_into_folds


def run_benchmark(data_directory: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)
    print_ablation_header()
    for name in ("MUTAG", "PROTEINS_full", "ENZYMES", "NCI1"):
        graphs = wl.read_clouds(data_directory / f"graph-collections/{name}.zip")
        labels = wl.read_labels(graphs)
        print_ablation_row(f"{name}; 10 folds", graphs, labels, split_into_folds, [10])
