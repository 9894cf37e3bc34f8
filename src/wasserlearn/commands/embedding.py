"""The unsupervised fit that `classify`, `regress` and `explore` share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.state import State
from wasserlearn.embedding.blocks.base import Blocks
from wasserlearn.embedding.blocks.transport import TransportBlock
from wasserlearn.embedding.scaling import warn_if_already_transformed
from wasserlearn.errors import warn_user
from wasserlearn.estimators.base import CloudEstimator
from wasserlearn.options import EMBEDDING_OPTIONS, GRAPH_OPTIONS, select_options


class PrecomputedEmbedding(NamedTuple):
    """The results of a study's embedding jobs: the fitted state, and the blocks of all clouds."""

    state: State
    blocks: Blocks


def get_estimator_parameters(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the estimator's parameters for the options of a command or a study."""
    parameters = select_options([*EMBEDDING_OPTIONS, *GRAPH_OPTIONS], options)
    return parameters | {"n_jobs": options["n_jobs"], "progress": True}


def fit_embedding(
    estimator: CloudEstimator, clouds: Clouds, precomputed: PrecomputedEmbedding | None
) -> None:
    """Fit the unsupervised steps of `estimator`, and warn of automatic reduction or scaling."""
    if precomputed is None:
        estimator.fit_unsupervised(clouds)
    else:
        warn_if_already_transformed(clouds, estimator.arcsinh)  # its fit ran in another job
        embedding = estimator.make_embedding().set_state(precomputed.state)
        estimator.fit_precomputed(embedding, precomputed.blocks, clouds)
    _warn_about_preprocessing(estimator)


def _warn_about_preprocessing(estimator: CloudEstimator) -> None:
    embedding, features = estimator.embedding_, estimator.features_
    block_name = embedding.find_block(TransportBlock)
    if block_name and getattr(embedding.get_block(block_name), "is_quantized_", False):
        warn_user(
            "The clouds are large, so transport uses a weighted summary of each, to which every "
            "point contributes. All other steps use the points themselves."
        )
    if features.compressors:
        warn_user(
            "There are so many clouds that they are compared by "
            f"{features.graph.features_.shape[1]} principal components of their embedding."
        )
    coordinate_scales = embedding.spreads_[embedding.get_column_slice("coordinates")]
    if estimator.standardize == "auto" and (coordinate_scales != 1).any():
        warn_user(
            "The coordinates' scales differ by a factor of over 30, so each was standardized. To "
            "leave them unscaled, turn `standardize` off."
        )
