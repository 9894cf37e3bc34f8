"""The rule that turns a validation's figures into a verdict, and its strongest reason for doubt."""

from wasserlearn.data.outcomes.base import Metrics, Outcome
from wasserlearn.evaluation.permutation import ALPHA

_PROMISING_EFFECT = 0.4  # an AUC of 0.7, which more labels might well confirm
_MIN_USEFUL_EFFECT = 0.15  # an AUC of 0.575, or an R² of 0.02
_PROMISING_GAIN, _MIN_USEFUL_GAIN = 0.1, 0.005  # in the AUC, R² or C-index
_MIN_GROUPS = 8  # with fewer, even a perfect result is seldom significant
#: An effect vanishes if less than this fraction of it remains, and that could be chance.
_MIN_RETAINED_EFFECT = 0.5


def decide_verdict(validation: Metrics, outcome: Outcome) -> Metrics:
    """Return the `verdict`, and the `doubt` about a significant result as a clause, or None.

    With covariates, the verdict is about the value that the clouds add to them.
    """
    if doubt := outcome.describe_lack_of_data(validation):
        return {"verdict": "unsure", "doubt": doubt}
    effect_size = outcome.compute_effect_size(validation[outcome.statistic_name])
    gain = validation.get("added_value")
    if validation["p_value"] > ALPHA or effect_size == 0:
        is_promising = (
            gain["difference"] >= _PROMISING_GAIN if gain else effect_size >= _PROMISING_EFFECT
        )
        is_inconclusive = is_promising or validation["subjects"] < _MIN_GROUPS
        return {"verdict": "unsure" if is_inconclusive else "failed", "doubt": None}
    if gain and (gain["difference"] <= 0 or gain["interval"][1] < _MIN_USEFUL_GAIN):
        return {
            "verdict": "unsure",
            "doubt": "the added value is significant, but too small to matter",
        }
    if effect_size < _MIN_USEFUL_EFFECT:
        metrics = outcome.describe_metrics(validation)
        return {"verdict": "unsure", "doubt": f"the effect is too small to matter ({metrics})"}
    if _vanishes_across_batches(validation, outcome, effect_size):
        metrics = outcome.describe_metrics(validation["batches_left_out"])
        doubt = f"the effect vanishes when each batch is left out in turn ({metrics})"
        return {"verdict": "unsure", "doubt": doubt}
    doubt = _describe_confounder(validation, outcome) or outcome.describe_weakness(validation)
    return {"verdict": "worked", "doubt": doubt or None}


def _vanishes_across_batches(validation: Metrics, outcome: Outcome, effect_size: float) -> bool:
    metrics = validation.get("batches_left_out", {})
    if (statistic := metrics.get(outcome.statistic_name)) is None:
        return False
    lower_bound = metrics[f"{outcome.statistic_name}_interval"][0]
    is_reduced = outcome.compute_effect_size(statistic) < _MIN_RETAINED_EFFECT * effect_size
    return is_reduced and outcome.compute_effect_size(lower_bound) == 0


def _describe_confounder(validation: Metrics, outcome: Outcome) -> str:
    if not validation["confounders"]:
        return ""
    name = validation["confounders"][0]
    metrics = outcome.describe_metrics(validation["other_predictors"][name])
    return f"{name!r} is a possible cause, since it alone predicts the label too ({metrics})"
