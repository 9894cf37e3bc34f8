"""The real data sets that several benchmarks read, relative to the data directory."""

from pathlib import Path

import wasserlearn as wl

MODELNET_CLOUDS = "modelnet10/clouds-2048.npz"
MODELNET_MESHES = "modelnet10/ModelNet10-sample.zip"  # 500 meshes
MODELNET_REFERENCE = "table_0001"  # the LOT reference in config.yaml


def read_modelnet(data_directory: Path) -> wl.Clouds:
    return wl.read_clouds(data_directory / MODELNET_CLOUDS)


def read_cohort(data_directory: Path, name: str) -> wl.Clouds:
    return wl.read_clouds(data_directory / f"cohorts/{name}.npz")
