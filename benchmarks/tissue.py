"""The default classifier on cells with types and positions, compared with simple baselines.

The metric is the one-vs-rest AUC in percent, averaged over four stratified folds that keep a
patient's images together, and over three seeds. Every method sees all the clouds, but only the
training labels.
"""

import warnings
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks.cohorts import Method, make_default_method
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import measure_time
from wasserlearn.descriptors.tissue import compute_neighbor_enrichment, encode_types, get_type_names

#: Each data set's file, and the options that it needs.
DATA_SETS = {
    "Breast, MIBI": ("spatial/tnbc_mibi_spatial.npz", {}),
    "Colorectal, CODEX": ("spatial/crc_codex_spatial.npz", {}),
    "Lung, Vectra": ("cohorts/lung_vectra.npz", {}),
    "Ovarian, Vectra": ("cohorts/ovarian_vectra.npz", {}),
    "Breast, Ki67": ("cohorts/ki67_breast.npz", {"position_columns": ["x", "y"]}),
}
_FOLD_COUNT, _SEED_COUNT = 4, 3
_SIZE_FACTOR = 10


def compute_auc(method: Method, clouds: wl.Clouds) -> float:
    """Cross-validate `method`, by the protocol of the module's docstring."""
    y = np.unique(clouds.metadata["labels"], return_inverse=True)[1]
    groups = clouds.metadata.get("group", np.arange(len(clouds)))
    aucs = []
    for seed in range(_SEED_COUNT):
        splitter = StratifiedGroupKFold(_FOLD_COUNT, shuffle=True, random_state=seed)
        for train, test in splitter.split(y, y, groups):
            probabilities = method(train, y[train])[1][test]
            classes = np.unique(y[test])
            aucs.append(
                np.mean([roc_auc_score(y[test] == k, probabilities[:, k]) for k in classes])
            )
    return 100 * float(np.mean(aucs))


def make_baseline(clouds: wl.Clouds) -> Method:
    """Return extra trees on the markers' means, the types' shares and their neighbor enrichment."""
    type_names = get_type_names(clouds)
    values = clouds.points[:]
    if len(type_names):
        values = np.hstack([values, encode_types(clouds.point_types, type_names)])
    features = np.add.reduceat(values, clouds.offsets[:-1]) / clouds.sizes[:, None]
    if len(type_names) and clouds.positions is not None:
        enrichment = np.nan_to_num(compute_neighbor_enrichment(clouds, type_names))
        features = np.hstack([features, enrichment[:, *np.triu_indices(len(type_names))]])

    def fit_predict(train_indices: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        trees = ExtraTreesClassifier(300, random_state=0).fit(features[train_indices], y)
        return trees.predict(features), trees.predict_proba(features)

    return fit_predict


def tile_images(clouds: wl.Clouds, tile_count: int) -> wl.Clouds:
    """Place `tile_count` jittered copies of each image, which has no markers, side by side."""
    rng, width = np.random.default_rng(0), np.ptp(clouds.positions[:, 0])
    shifts = np.outer(np.arange(tile_count), [width, 0])[:, None]
    positions = [
        rng.normal(image + shifts).reshape(-1, 2)
        for image in np.split(clouds.positions, clouds.offsets[1:-1])
    ]
    types = [np.tile(t, tile_count) for t in np.split(clouds.point_types, clouds.offsets[1:-1])]
    return wl.Clouds([np.empty((len(t), 0)) for t in types], types=types, positions=positions)


@threadpool_limits.wrap(limits=1)  # BLAS threads slow down matrix products this small
def run_benchmark(data_directory: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)
    print_header("Data", "**The default**", "Without types, x and y as markers", "Extra trees")
    for name, (file_name, options) in DATA_SETS.items():
        clouds = wl.read_clouds(data_directory / file_name, **options)
        plain_clouds = wl.read_clouds(data_directory / file_name, type_column="none")
        methods = (
            make_default_method(clouds),
            make_default_method(plain_clouds),
            make_baseline(clouds),
        )
        print_row(name, *(f"{compute_auc(method, clouds):.1f}" for method in methods))

    print()
    print_header("Cells", "Fit, on one thread")
    clouds = wl.read_clouds(data_directory / DATA_SETS["Breast, MIBI"][0])
    for tiled in (tile_images(clouds, 1), tile_images(clouds, _SIZE_FACTOR)):
        model = wl.WassersteinClassifier(n_jobs=1)
        seconds, _ = measure_time(model.fit, tiled, clouds.metadata["labels"])
        print_row(f"{len(tiled.points):,}", format_duration(seconds))
