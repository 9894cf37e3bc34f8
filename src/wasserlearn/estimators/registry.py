"""The supervised estimators, by the name of their method in a study."""

from wasserlearn.errors import InputError
from wasserlearn.estimators.classifier import WassersteinClassifier
from wasserlearn.estimators.regressor import WassersteinRegressor
from wasserlearn.estimators.supervised import SupervisedEstimator
from wasserlearn.estimators.survival import WassersteinSurvival
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.store.models import read_description

ESTIMATORS: dict[str, type[SupervisedEstimator]] = {
    "classifier": WassersteinClassifier,
    "regressor": WassersteinRegressor,
    "survival": WassersteinSurvival,
}


def load_model(path: PathLike) -> SupervisedEstimator:
    """Load a saved model of any registered estimator."""
    class_name = read_description(path).get("estimator", WassersteinClassifier.__name__)  # format 1
    for estimator in ESTIMATORS.values():
        if estimator.__name__ == class_name:
            return estimator.load(path)
    raise InputError(f"{path} holds a {class_name}, which this version does not have.")
