"""Made the files in this folder. It runs with commit 233fae7 installed, and no later one."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import wasserlearn as wl

HERE = Path(__file__).parent
rng = np.random.default_rng(1)


def blobs(count, points=6):
    y = np.arange(count) % 2
    return rng.normal(size=(count, 1, 2)) + rng.normal(size=(count, points, 2)) + 2 * y[
        :, None, None
    ], y


def ellipses(count):
    y, angles = np.arange(count) % 2, rng.uniform(0, 7, (count, 256))
    axes = rng.uniform(1, 1.3, (count, 1, 2)) + np.eye(2)[y, None] / 3
    return (np.stack([np.cos(angles), np.sin(angles)], axis=2) * axes).astype("f4"), y


for name, (draw, count, labels, options) in {
    "laplace": (blobs, 20, ["007", "NA", None], {"arcsinh": 2, "standardize": True}),
    "laplace_many_labels": (blobs, 60, [0, 1, -1], {"reference": np.eye(2)}),
    "kernel": (blobs, 110, [3, 7, -1], {}),
    "poisson": (blobs, 20, [0.0, 1.0, np.nan], {"learner": "poisson", "k": 4}),
    "hk": (blobs, 20, ["a", "b", ""], {"transport": "hk"}),
    "surface": (ellipses, 6, [0, 1, -1], {"normalize": "sphere"}),
}.items():
    (clouds, y), new = draw(count), draw(4)[0]
    y[count // 3 :] = -1
    model = wl.WassersteinClassifier(**options).fit(clouds, np.array(labels)[y])
    model.save(HERE / f"{name}.npz")
    np.savez(
        HERE / f"{name}_answers.npz",
        new=new,
        probabilities=model.predict_proba(new),
        label_distributions=model.label_distributions_,
        held_out=model.held_out_,
        suggestions=model.suggest(2),
        transduction=model.transduction_.astype(str),
    )

with tempfile.TemporaryDirectory() as folder:
    clouds, y = blobs(12)
    table = pd.DataFrame(clouds.reshape(-1, 2).round(3), columns=["CD3", "CD19"])
    table.assign(
        other=1.5, sample=np.repeat(list("abcdefghijkl"), 6), label=np.repeat(y, 6)
    ).to_csv(HERE / "cells.csv", index=False)
    study = f"source: {HERE.resolve() / 'cells.csv'}, columns: [CD3, CD19], chunks: 1"
    Path(folder, "config.yaml").write_text(f"studies: {{cells: {{{study}}}}}")
    command = [sys.executable, "-c", "from wasserlearn.cli import main; main()"]
    subprocess.run([*command, "run", "results/tables/cells_accuracy.csv"], cwd=folder, check=True)
    shutil.copytree(
        Path(folder, "results/studies/cells"),
        HERE / "study",
        ignore=shutil.ignore_patterns("trials"),
        dirs_exist_ok=True,
    )
    predict = [*command, "predict", HERE / "study/model.npz", HERE / "cells.csv", "--out", folder]
    subprocess.run(predict, check=True)
    shutil.copy(Path(folder, "predictions.csv"), HERE / "study_answers.csv")
