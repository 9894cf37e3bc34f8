"""Pose normalization: rigid alignment of the coordinates, invariant descriptors, or both."""

from typing import Self

import numpy as np

from wasserlearn.data.clouds import Clouds, check_has_coordinates
from wasserlearn.data.state import State, Stateful
from wasserlearn.descriptors.kinds.base import DescriptorOptions, DisplayNames, ItemKind
from wasserlearn.descriptors.kinds.mesh import MeshKind
from wasserlearn.descriptors.kinds.registry import KINDS, get_kind_name
from wasserlearn.descriptors.metric import PointFeatures
from wasserlearn.embedding.alignment.templates import (
    AlignmentResult,
    TemplateAligner,
    are_shapes_aligned,
)
from wasserlearn.embedding.normalize import is_normalized_shape, normalize_clouds, removes_size
from wasserlearn.errors import InputError

POSES = ("auto", "fixed", "any", "bent")
#: The column of `Clouds.cloud_table` in which `transform` puts `AlignmentResult.features`.
ALIGNMENT_FEATURES = "alignment_features"
_MIN_POINTS_FOR_POSE = 20  # smaller clouds have no measurable orientation


class PoseNormalizer(Stateful):
    """Make clouds invariant to the transformations that `pose` declares irrelevant.

    The output has the coordinates first, if `uses_coordinates_`, and then the descriptors.

    Parameters
    ----------
    pose, normalize, n_jobs
        As for `CloudEmbedding`.
    seed : int
        Seeds the fit of the alignment templates.

    Attributes
    ----------
    kind_ : str
        The key in `KINDS` of the fitted items.
    invariance_ : {"fixed", "any", "bent"}
        No invariance, invariance to rigid motion and reflection, or invariance to isometry.
    is_inferred_ : bool
        Whether `invariance_` was inferred from the orientations of the items.
    meshes_are_connected_ : bool
        Whether that inference found mostly connected meshes.
    uses_coordinates_ : bool
        Whether the output includes the coordinates.
    uses_alignment_ : bool
        Whether those are rotated onto templates.
    descriptor_names_ : ndarray of str
        Empty if the output has no descriptors.
    categories_ : ndarray of str
        The point labels that have features, such as cell types or the node labels of graphs.
    """

    state_keys = (
        "kind_",
        "invariance_",
        "is_inferred_",
        "meshes_are_connected_",
        "uses_coordinates_",
        "uses_alignment_",
        "descriptor_names_",
        "categories_",
    )

    def __init__(
        self,
        pose: str = "auto",
        normalize: str | None = None,
        n_jobs: int | None = -1,
        seed: int = 0,
    ) -> None:
        self.pose = pose
        self.normalize = normalize
        self.n_jobs = n_jobs
        self.seed = seed

    def _get_components(self) -> dict[str, Stateful]:
        return {"alignment": self._aligner} if self.uses_alignment_ else {}

    def _create_components(self, state: State) -> None:
        self._aligner = TemplateAligner()

    @property
    def kind(self) -> ItemKind:
        """The kind of the fitted items."""
        return KINDS[self.kind_]

    @property
    def is_spatial(self) -> bool:
        """Whether the items are treated as shapes in the plane or in space."""
        return self.kind.is_spatial or self.is_inferred_ or self.uses_alignment_

    @property
    def display_names(self) -> DisplayNames:
        """The nouns for reports. Points that are treated as shapes are named as meshes are."""
        is_point_shape = self.is_spatial and not self.kind.is_spatial
        return MeshKind.display_names if is_point_shape else self.kind.display_names

    @property
    def type_names(self) -> np.ndarray:
        """The fitted points' types; empty if they had none."""
        return self.categories_ if self.kind.uses_point_types else np.empty(0, object)

    @property
    def uses_descriptors(self) -> bool:
        """Whether the output includes descriptors."""
        return len(self.descriptor_names_) > 0

    @property
    def uses_shape_descriptors(self) -> bool:
        """Whether the output includes descriptors of a shape or a graph."""
        return self.uses_descriptors and self.kind.has_shape_descriptors

    @property
    def is_scale_sensitive(self) -> bool:
        """Whether the output depends on an item's size."""
        return not removes_size(self.normalize)

    def fit(self, sample: Clouds) -> Self:
        """Resolve `pose`, and fit the templates and descriptors that it requires."""
        if self.pose not in POSES:
            raise InputError(f"pose={self.pose!r} is not one of {POSES}.")
        if self.normalize:
            check_has_coordinates(sample)
        self.kind_ = get_kind_name(sample)
        kind = self.kind
        self.categories_ = kind.fit_categories(sample)

        pose: str | None = self.pose if kind.has_pose else "auto"
        if pose == "auto":
            pose = kind.get_default_pose(is_normalized_shape(sample, self.normalize))
        self.is_inferred_ = pose is None
        self.meshes_are_connected_ = self.is_inferred_ and kind.has_connected_meshes(sample)
        self.invariance_ = pose or self._infer_invariance(sample)

        can_align = kind.supports_alignment and sample.dimension in (2, 3)
        self.uses_alignment_ = self.invariance_ == "any" and can_align
        keeps_coordinates = self.invariance_ == "fixed" or self.uses_alignment_
        self.uses_coordinates_ = keeps_coordinates and sample.dimension > 0
        if self.uses_alignment_:
            self._aligner = TemplateAligner().fit(sample, self.n_jobs, self.seed)

        # Bending is not tested for, so it is allowed for in unaligned shapes and connected meshes.
        may_bend = self.is_inferred_ and (self.invariance_ == "any" or self.meshes_are_connected_)
        self.descriptor_names_ = np.empty(0, object)
        if may_bend or not self.uses_coordinates_ or kind.always_uses_descriptors:
            descriptors, _ = self._compute_descriptors(sample[:1])
            self.descriptor_names_ = np.array(list(descriptors), object)
        return self

    def _infer_invariance(self, sample: Clouds) -> str:
        if len(sample) < 2 or np.median(sample.sizes) < _MIN_POINTS_FOR_POSE:
            return "fixed"
        return "fixed" if are_shapes_aligned(sample, self.n_jobs) else "any"

    def _compute_descriptors(self, clouds: Clouds) -> tuple[PointFeatures, np.ndarray]:
        options = DescriptorOptions(
            isometry_invariant=self.invariance_ == "bent",
            is_scale_sensitive=self.is_scale_sensitive,
            uses_coordinates=self.uses_coordinates_,
            categories=self.categories_,
        )
        return self.kind.compute_descriptors(clouds, options)

    def check_kind(self, clouds: Clouds) -> None:
        """Reject `clouds` if their kind is incompatible with that of the fitted items."""
        kind_name = get_kind_name(clouds)
        if not self.kind.is_compatible(KINDS[kind_name]):
            raise InputError(f"These are {kind_name}, but the fitted ones were {self.kind_}.")
        self.kind.check_points(clouds, self.categories_)

    def align_clouds(
        self, clouds: Clouds, prefer_proper_rotation: bool = False
    ) -> list[AlignmentResult]:
        """Align each shape with the templates. Requires `uses_alignment_`."""
        return [
            self._aligner.align_shape(*clouds.get_weighted_points(index), prefer_proper_rotation)
            for index in range(len(clouds))
        ]

    def transform(self, clouds: Clouds) -> Clouds:
        """Return clouds whose columns are the aligned coordinates and then the descriptors."""
        if not (self.uses_alignment_ or self.uses_descriptors):
            return clouds
        result = clouds.with_points(clouds.points)
        columns = []
        if self.uses_alignment_:
            alignments = self.align_clouds(clouds)
            features = [alignment.features for alignment in alignments]
            result.cloud_table = clouds.cloud_table | {ALIGNMENT_FEATURES: features}
            centered = normalize_clouds(clouds, self.normalize or "center")
            for points, alignment in zip(centered, alignments, strict=True):
                points[:] = points @ alignment.rotation.T
            columns.append(centered.points)
        elif self.uses_coordinates_:
            columns.append(normalize_clouds(clouds, self.normalize).points)
        if self.uses_descriptors:
            descriptors, result.point_weights = self._compute_descriptors(clouds)
            columns.extend(descriptors.values())
        result.points = np.column_stack(columns)
        result.feature_names = None
        return result
