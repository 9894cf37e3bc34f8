"""The result of `validate`, in sentences."""

from collections.abc import Mapping
from typing import Any

from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.errors import format_list

#: A page emphasizes this many sentences of `describe_validation`, and shows the others below.
HEADLINE_SENTENCE_COUNT = 3
NOT_VALIDATED_MESSAGE = "This model was not validated, so its performance is unknown."
_MAX_LISTED_CONFOUNDERS = 5
_VERDICT_SENTENCES = {
    "worked": "The method worked.",
    "unsure": "It is not certain that the method worked: the test is inconclusive.",
    "failed": "The method has not worked: the result is not significantly better than chance. "
    "Do not rely on these predictions.",
}


def describe_validation(validation: Mapping[str, Any], outcome: Outcome) -> list[str]:
    """Return the verdict, the held-out metrics and the p-value, followed by any caveats.

    `validation` and `outcome` are a model's `validation_` and `outcome_`.
    """
    if not validation["tested"]:
        minimum = outcome.min_labels_description
        return [f"Too few labels to tell whether it worked: label at least {minimum}."]
    performance = outcome.describe_performance(validation)
    has_covariates = "added_value" in validation
    return [
        _describe_verdict(validation),
        f"On {validation['tested']:,} held-out labels, {performance}.",
        _describe_added_value(validation, outcome)
        if has_covariates
        else _describe_permutation_test(validation),
        _describe_grouping(validation),
        *_describe_baseline(validation, outcome),
        *_describe_confounding(validation, outcome),
    ]


def _describe_verdict(validation: Mapping[str, Any]) -> str:
    """State the verdict and, in the same sentence, the strongest reason to doubt it."""
    verdict, doubt = validation["verdict"], validation.get("doubt")  # absent before format 3
    if "added_value" in validation:
        claim = f"the clouds add information beyond {format_list(validation['covariates'], 20)}"
        sentences = {
            "worked": f"The method worked: {claim}" + (f", but {doubt}." if doubt else "."),
            "unsure": f"It is not certain that {claim}: {doubt or 'the test is inconclusive'}.",
            "failed": f"The method has not worked: there is no significant evidence that {claim}.",
        }
        return sentences[verdict]
    if not doubt:
        return _VERDICT_SENTENCES[verdict]
    if verdict == "worked":
        return f"The method predicts the label, but {doubt}."
    return f"It is not certain that the method worked: {doubt}."


def _describe_added_value(validation: Mapping[str, Any], outcome: Outcome) -> str:
    gain, title = (
        validation["added_value"],
        outcome.metric_descriptions[outcome.statistic_name].title,
    )
    lower, upper = gain["interval"]
    return (
        f"That includes the covariates, which alone give "
        f"{outcome.describe_metrics(validation['covariates_only'])}; the clouds change the {title} "
        f"by {gain['difference']:+.3f} (95% interval {lower:+.3f} to {upper:+.3f}), "
        f"{_format_p_value(validation)}."
    )


def _describe_metrics(metrics: Mapping[str, Any], outcome: Outcome) -> str:
    if "reason" in metrics:
        return f"not estimable, since {metrics['reason']}"
    return outcome.describe_metrics(metrics)


def _describe_baseline(validation: Mapping[str, Any], outcome: Outcome) -> list[str]:
    if "baseline" not in validation:  # validated before format 3
        return []
    metrics = _describe_metrics(validation["baseline"], outcome)
    predictors = "the covariates and " if "added_value" in validation else ""
    return [f"For comparison, a linear model on {predictors}each coordinate's mean: {metrics}."]


def _format_p_value(validation: Mapping[str, Any]) -> str:
    p_value = validation["p_value"]
    is_smallest_possible = p_value <= 1 / (validation["permutations"] + 1)
    return f"p {'≤' if is_smallest_possible else '='} {p_value:.2g}"


def _describe_permutation_test(validation: Mapping[str, Any]) -> str:
    batch_column = validation["batched_by"]
    restriction = f" within each {batch_column!r}" if batch_column else ""
    return f"Against labels permuted{restriction}, {_format_p_value(validation)}."


def _describe_grouping(validation: Mapping[str, Any]) -> str:
    if not validation["grouped_by"]:
        has_copies = validation["subjects"] < validation["tested"]
        exception = ", except that identical samples were held out together" if has_copies else ""
        return (
            f"This assumes one sample per subject{exception}. If any has several, name the subject "
            "column."
        )
    return (
        f"The samples of each {validation['grouped_by']!r} were held out together; there are "
        f"{validation['subjects']:,} subjects."
    )


def _describe_confounding(validation: Mapping[str, Any], outcome: Outcome) -> list[str]:
    sentences = []
    if "batches_left_out" in validation:
        metrics = _describe_metrics(validation["batches_left_out"], outcome)
        sentences.append(f"With each batch left out in turn: {metrics}.")
    for name in validation["confounders"][:_MAX_LISTED_CONFOUNDERS]:
        metrics = outcome.describe_metrics(validation["other_predictors"][name])
        sentences.append(
            f"Possible confounder: {name!r} alone also predicts the label ({metrics})."
        )
    return sentences
