"""The embedding and the models of clouds with types and positions."""

import pickle
from importlib import import_module
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ortho_group
from support import read_doc_blocks
from tissue_images import TYPE_NAMES, make_cell_table, make_images

import wasserlearn as wl
from wasserlearn.cli import build_parser

ALL_COLUMNS = ["x", "y", "cell_type", "CD3", "Ki67"]


def select_columns(images, columns, **arguments):
    return wl.Clouds([image[columns] for image in images], **arguments)


@pytest.fixture(scope="module")
def embedding():
    return wl.CloudEmbedding(n_jobs=1).fit(make_images(np.random.default_rng(1))[0])


@pytest.mark.parametrize(
    ("columns", "positions", "expected_blocks"),
    [
        (ALL_COLUMNS, None, "intrinsic type_shares type_markers colocalization autocorrelation"),
        (["x", "y", "cell_type"], None, "type_shares colocalization"),
        (["x", "y", "CD3"], ["x", "y"], "intrinsic autocorrelation"),
    ],
)
def test_model_learns_the_arrangement_in_any_frame(
    rng, tmp_path, columns, positions, expected_blocks
):
    (images, labels), (new_images, new_labels) = make_images(rng), make_images(rng, 6)
    model = wl.WassersteinClassifier(n_jobs=1)
    model.fit(select_columns(images, columns, positions=positions), labels)
    general_blocks = {"transport", "quantiles", "abundances"}
    assert set(model.embedding_.blocks_) == general_blocks | set(expected_blocks.split())

    new_clouds = select_columns(new_images, columns, positions=positions)
    assert_array_equal(model.predict(new_clouds), new_labels)
    assert len(model.explain(new_clouds).points) == new_clouds.sizes.sum()
    expected = model.predict_proba(new_clouds)
    model.save(tmp_path / "model.npz")
    for restored in (type(model).load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert_allclose(restored.predict_proba(new_clouds), expected)

    for image in new_images:
        moved = image[["x", "y"]].to_numpy() @ ortho_group.rvs(2, random_state=rng)
        image[["x", "y"]] = moved * rng.lognormal(0, 3) + rng.normal(0, 1000, 2)
    moved_clouds = select_columns(new_images, columns, positions=positions)
    assert_allclose(model.predict_proba(moved_clouds), expected, atol=1e-3)


@pytest.mark.parametrize("columns", [["cell_type"], ["cell_type", "Ki67"]])
def test_model_learns_shares_without_positions(rng, columns):
    images, labels = make_images(rng, 18)
    for image in images[1::2]:
        image.loc[:40, "cell_type"] = "B"
    clouds = select_columns(images, columns)
    model = wl.WassersteinClassifier(n_jobs=1).fit(clouds[:12], labels[:12])
    assert_array_equal(model.predict(clouds[12:]), labels[12:])


def test_type_blocks_equal_grouped_means(rng, embedding):
    image = make_images(rng, 1)[0][0]
    image.loc[image.cell_type == "B", "cell_type"] = None
    weights = rng.random(len(image))
    blocks = embedding.transform_blocks(wl.Clouds([image], [weights]))

    def sum_by_type(values):
        return values.groupby(image.cell_type).sum().reindex(TYPE_NAMES, fill_value=0).to_numpy()

    counts = pd.Series(weights / weights.mean())
    assert_allclose(blocks["type_shares"][0], sum_by_type(counts) / sum_by_type(counts).sum())
    fitted_means = embedding.get_block("type_markers").type_means_
    sums = sum_by_type(image[["CD3", "Ki67"]].mul(counts, axis=0)) + 5 * fitted_means
    assert_allclose(blocks["type_markers"][0], (sums / (sum_by_type(counts)[:, None] + 5)).ravel())
    assert_allclose(fitted_means[:, 0], [0, 3, 0], atol=0.2)
    assert_array_equal(blocks["colocalization"][0, :3], 0)  # the pairs with the absent type


def test_unseen_type_is_named_and_counts_as_missing(rng, embedding):
    images = make_images(rng, 2)[0]
    images[1]["cell_type"] = "B"
    expected = embedding.transform([image.replace("B", "") for image in images])
    with pytest.warns(UserWarning, match="'NK' is not among the 3 types"):
        assert_array_equal(
            embedding.transform([image.replace("B", "NK") for image in images]), expected
        )
    assert np.isfinite(expected).all()


def test_missing_and_misspelled_types_give_notes():
    clouds = wl.Clouds(np.zeros((1, 4, 1)), types=[["T", "t", "B", None]])
    with (
        pytest.warns(UserWarning, match="25% of the points"),
        pytest.warns(match="'T', 't' differ"),
    ):
        wl.CloudEmbedding(blocks=["type_shares"]).fit(clouds)


def test_missing_types_or_positions_are_rejected(rng, embedding):
    images = make_images(rng, 2)[0]
    with pytest.raises(wl.InputError, match=r"these have no types\. Set `type_column`"):
        embedding.transform(select_columns(images, ["x", "y", "CD3", "Ki67"]))
    with pytest.raises(wl.InputError, match="these have 'b', 't', 'tumor2'"):
        embedding.transform([image.replace(TYPE_NAMES, ["b", "t", "tumor2"]) for image in images])
    with pytest.raises(wl.InputError, match="Set `position_columns`"):
        embedding.transform(select_columns(images, ["cell_type", "CD3", "Ki67"]))


def test_embedding_that_was_fitted_on_x_and_y_keeps_using_them(rng):
    images = make_images(rng, 4)[0]
    plain_clouds = select_columns(images, ["x", "y", "CD3"])
    embedding = wl.CloudEmbedding(n_jobs=1).fit(plain_clouds)
    assert_array_equal(embedding.transform(images), embedding.transform(plain_clouds))


def test_anndata_is_transformed_with_the_fitted_columns(rng):
    table = make_cell_table(make_images(rng, 4)[0]).rename(index=str)
    obs = table.rename(columns={"x": "u", "y": "v", "cell_type": "gate"}).assign(cell_type="other")
    adata = anndata.AnnData(table[["CD3"]], obs)
    clouds = wl.read_clouds(adata, type_column="gate", position_columns=["u", "v"])
    embedding = wl.CloudEmbedding(n_jobs=1).fit(clouds)
    restored = wl.CloudEmbedding(n_jobs=1).set_state(embedding.get_state())
    assert_array_equal(restored.transform(adata), embedding.transform(clouds))


def test_anndata_positions_are_read_only_if_the_fitted_cells_had_them(rng):
    table = make_cell_table(make_images(rng, 4)[0]).rename(index=str)
    adata = anndata.AnnData(table[["CD3"]], table[["sample"]])
    plain_embedding = wl.CloudEmbedding(n_jobs=1).fit(adata)
    expected = plain_embedding.transform(adata)

    adata.obsm["spatial"] = table[["x", "y"]].to_numpy(copy=True)
    state = wl.CloudEmbedding(n_jobs=1).fit(adata).get_state()
    assert "autocorrelation" in wl.CloudEmbedding().set_state(state).transform_blocks(adata)
    adata.obsm["spatial"][0] = np.nan
    assert_array_equal(plain_embedding.transform(adata), expected)


def test_points_without_any_type_or_coordinate_are_rejected():
    with pytest.raises(wl.InputError, match="all their types are missing"):
        wl.CloudEmbedding().fit(wl.Clouds([np.empty((2, 0))], types=[[None, ""]]))


def test_tissue_page_example_runs():
    (example,) = read_doc_blocks("tissue.md", "python")
    exec(example, {})


@pytest.mark.filterwarnings("error::UserWarning")
def test_arcsinh_of_transformed_values_gives_a_note(rng):
    raw_points = rng.lognormal(4, 2, (3, 50, 2))
    embedding = wl.CloudEmbedding(arcsinh=5, blocks=["quantiles"]).fit(raw_points)
    with pytest.warns(UserWarning, match="seem to be transformed already"):
        embedding.fit(np.arcsinh(raw_points / 5))


def run_command(*arguments):
    options = vars(build_parser().parse_args(list(map(str, arguments))))
    options["out"].mkdir()
    import_module(f"wasserlearn.commands.{options.pop('command')}").run(options)
    return pd.read_csv(options["out"] / "predictions.csv")


@pytest.mark.slow
def test_commands_take_a_cell_table_without_markers(rng, tmp_path):
    images, labels = make_images(rng)
    labeled = [image.assign(label=f"c{label}") for image, label in zip(images, labels, strict=True)]
    path = tmp_path / "cells.csv"
    make_cell_table(labeled).drop(columns=["CD3", "Ki67"]).to_csv(path, index=False)
    run_command("classify", path, "--permutations", 19, "--out", tmp_path / "model")
    predictions = run_command("predict", tmp_path / "model", path, "--out", tmp_path / "new")
    assert predictions.label.tolist() == [f"c{label}" for label in labels]


@pytest.mark.slow
def test_format_1_model_ignores_the_type_columns_of_new_files(rng, tmp_path):
    model_path = Path(__file__).parents[1] / "format_1/kernel.npz"
    new_points = np.load(model_path.with_name("kernel_answers.npz"))["new"]
    model = wl.WassersteinClassifier.load(model_path)
    table = make_cell_table(
        pd.DataFrame(points, columns=model.embedding_.coordinate_names) for points in new_points
    )
    table["phenotype"] = table["lineage"] = rng.choice(TYPE_NAMES, len(table))
    table.to_csv(tmp_path / "cells.csv", index=False)
    predictions = run_command(
        "predict", model_path, tmp_path / "cells.csv", "--out", tmp_path / "new"
    )
    assert_allclose(predictions.filter(regex="^p_"), model.predict_proba(new_points), atol=1e-3)
