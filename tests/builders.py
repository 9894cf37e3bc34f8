"""Synthetic clouds whose classes, subjects and populations are known."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import wasserlearn as wl


def make_shifted_clouds(rng, shifts, dimension=3, point_count=60, center_std=1.0, point_std=1.0):
    """Return one Gaussian cloud for each of `shifts`, which moves its first coordinate."""
    centers = center_std * rng.normal(size=(len(shifts), 1, dimension))
    centers[:, 0, 0] += shifts
    return centers + point_std * rng.normal(size=(len(shifts), point_count, dimension))


def make_blobs(rng, cloud_count, separation=8, class_count=2):
    """Return small 2-D clouds whose classes are `separation` apart, and their labels."""
    y = np.arange(cloud_count) % class_count
    return make_shifted_clouds(rng, separation * y, 2, 12, point_std=0.3), y


def keep_first_labels(y, label_count):
    return np.where(np.arange(len(y)) < label_count, y, -1)


def make_data_frames(rng, cloud_count=12):
    """Return clouds of two alternating classes, with the columns a and b."""
    offsets = 9 * (np.arange(cloud_count) % 2)[:, None, None]
    points = rng.normal(size=(cloud_count, 9, 2)) * [1, 3] + offsets
    return [pd.DataFrame(cloud, columns=["a", "b"]) for cloud in points]


def make_cohort(rng, rare_fractions, point_count=600, dimension=8):
    """Return variable mixtures, each with a rare population high in m2 and m5, and its masks."""
    type_centers = 2 * np.random.default_rng(1).normal(size=(5, dimension))
    type_centers[:, [2, 5]] = 0
    clouds, rare_masks = [], []
    for fraction in rare_fractions:
        centers = type_centers[rng.choice(5, point_count, p=rng.dirichlet(np.full(5, 2)))]
        rare_masks.append(rng.random(point_count) < fraction)
        centers[np.ix_(rare_masks[-1], [2, 5])] = 4
        noise = rng.normal(size=(point_count, dimension))
        clouds.append(centers + noise + 0.2 * rng.normal(size=dimension))
    return wl.Clouds(clouds, feature_names=[f"m{axis}" for axis in range(dimension)]), rare_masks


def make_aging_cohort(rng, subject_count, effect):
    """Return clouds that reflect age, and a predictor of age plus `effect` times a feature."""
    age, feature = rng.normal(size=(2, subject_count))
    points = np.c_[2 * age, feature][:, None] + rng.normal(size=(subject_count, 20, 2))
    metadata = {"age": (60 + 10 * age).round(), "sex": rng.choice(["F", "M"], subject_count)}
    return wl.Clouds(points, metadata=metadata), age + effect * feature


def draw_censored_times(rng, log_hazards):
    times, limits = rng.exponential(np.exp(-log_hazards)), rng.uniform(0, 3, len(log_hazards))
    return np.rec.fromarrays([times < limits, np.minimum(times, limits)], names=["event", "time"])


def make_expression_data(rng, sample_count=12, cell_count=60, gene_count=400):
    """Return shuffled sparse counts. Ill samples have more cells in which 30 genes are high."""
    samples = rng.permutation(sample_count * cell_count) % sample_count
    is_active = rng.random(len(samples)) < np.where(samples % 2, 0.5, 0.05)
    counts = rng.poisson(0.2 + 4 * np.outer(is_active, np.arange(gene_count) < 30))
    obs = {
        "sample": samples,
        "donor": samples // 4 * 2 + samples % 2,
        "state": np.array(["well", "ill"])[samples % 2],
        "active": is_active,
    }
    obs = pd.DataFrame(obs).rename(index="cell{}".format)
    return anndata.AnnData(sparse.csr_matrix(counts, dtype="f4"), obs)
