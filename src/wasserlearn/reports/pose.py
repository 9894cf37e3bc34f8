"""The pose that an embedding assumed, in sentences."""

from wasserlearn.summaries.pose import PoseSummary

_POSE_DEFINITIONS = {
    "fixed": "shapes are compared as given, so new ones must have the same orientation",
    "any": "the comparison is invariant to rotation and reflection",
    "bent": "the comparison is invariant to rotation, reflection and bending",
}


def describe_pose(summary: PoseSummary | None) -> str:
    """Return the description, which is empty for items without a pose."""
    if summary is None:
        return ""
    sentences = [f"The pose is {summary.pose!r}: {_POSE_DEFINITIONS[summary.pose]}."]
    if summary.is_inferred:
        alignment = "aligned" if summary.pose == "fixed" else "not aligned"
        sentences.append(f"It was assumed since the shapes are {alignment}.")
    if summary.adds_descriptors:
        sentences.append(
            "They may be bent too, so they are also compared by bending-invariant descriptors."
        )
    return " ".join(sentences)
