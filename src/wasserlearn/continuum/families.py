"""Parametric families of measures E(θ): the submanifolds of Wasserstein space in [LW]."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from wasserlearn.errors import InputError

# Maps parameters of shape (n, d) to an array with one entry for each of them.
ParameterFunction = Callable[[np.ndarray], np.ndarray]

_TENSOR_RELATIVE_STEP = 1e-3  # of the finite differences, relative to the side lengths
_MIN_PROPOSAL_COUNT = 1000
_ENVELOPE_FACTOR = 1.1  # times the largest density among the proposals


@dataclass(frozen=True)
class Family:
    """A family of measures E(θ) whose parameters θ range over a box in R^d.

    It represents the submanifold of Assumptions 1 to 4 of arXiv 2511.13229. Its metric tensor G
    satisfies ‖B_θ(h)‖² = hᵀ G(θ) h, where B_θ maps a parameter direction h to a velocity field.

    Parameters
    ----------
    low : sequence of float, of length d
        The lower corner of the box.
    high : sequence of float, of length d
        The upper corner of the box.
    distance : callable
        Maps two broadcastable arrays of parameters, of shape (..., d), to the W2 distances between
        their measures.
    sample : callable, optional
        `sample(theta, m, rng)` draws m points from each measure, with shape (n, m, k). Required
        only by `sample_clouds`.
    density : callable, optional
        The probability density of the parameters, from shape (n, d) to (n,). Uniform by default.
    tensor : callable, optional
        The metric tensor G, from shape (n, d) to (n, d, d). By default it is computed from
        `distance` by finite differences.

    Examples
    --------
    The Gaussians N(θ, 1) with θ in [0, 2]:

    >>> family = Family([0], [2], lambda s, t: np.linalg.norm(s - t, axis=-1))
    >>> family.dimension
    1
    """

    low: Sequence[float]
    high: Sequence[float]
    distance: Callable[[np.ndarray, np.ndarray], np.ndarray]
    sample: Callable[[np.ndarray, int, np.random.Generator], np.ndarray] | None = None
    density: ParameterFunction | None = None
    tensor: ParameterFunction | None = None

    @property
    def dimension(self) -> int:
        """The number of parameters, d."""
        return len(self.low)

    @property
    def side_lengths(self) -> np.ndarray:
        """The extent of the box along each parameter, with shape (d,)."""
        return np.subtract(self.high, self.low)

    def compute_density(self, theta: np.ndarray) -> np.ndarray:
        """Evaluate the probability density of the parameters.

        Parameters
        ----------
        theta : ndarray of shape (n, d)
            Parameters inside the box.

        Returns
        -------
        density : ndarray of shape (n,)
            The density at each parameter.

        Examples
        --------
        >>> translations(1, 0.1, tilt=1).compute_density(np.array([[0.0], [1.0]])).tolist()
        [0.5, 1.5]
        """
        if self.density is not None:
            return self.density(theta)
        return np.full(len(theta), 1 / self.side_lengths.prod())

    def compute_metric_tensor(self, theta: np.ndarray) -> np.ndarray:
        """Evaluate the metric tensor G, for which W2(E(θ), E(θ + h))² ≈ hᵀ G(θ) h.

        Parameters
        ----------
        theta : ndarray of shape (n, d)
            Parameters inside the box.

        Returns
        -------
        tensor : ndarray of shape (n, d, d)
            G at each parameter.

        Examples
        --------
        >>> family = Family([0], [1], lambda s, t: 3 * np.linalg.norm(s - t, axis=-1))
        >>> family.compute_metric_tensor(np.array([[0.5]])).round(6).tolist()
        [[[9.0]]]
        """
        if self.tensor is not None:
            return self.tensor(theta)
        # The polarization identity, applied to central differences along each pair of axes.
        step_sizes = _TENSOR_RELATIVE_STEP * self.side_lengths
        steps = np.diag(step_sizes)
        centers = theta[:, None, None]
        sum_squared_norms, difference_squared_norms = (
            self.distance(centers - h, centers + h) ** 2
            for h in (steps[:, None] + steps, steps[:, None] - steps)
        )
        polarization = sum_squared_norms - difference_squared_norms
        return polarization / (16 * np.outer(step_sizes, step_sizes))

    def sample_parameters(self, sample_count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw independent parameters from the density, by rejection sampling.

        Parameters
        ----------
        sample_count : int
            The number of parameters to draw.
        rng : numpy.random.Generator
            The source of randomness.

        Returns
        -------
        theta : ndarray of shape (sample_count, d)
            The parameters.

        Examples
        --------
        >>> translations(2, 0.1).sample_parameters(5, np.random.default_rng(0)).shape
        (5, 2)
        """
        proposal_count = 2 * sample_count + _MIN_PROPOSAL_COUNT
        accepted = np.empty((0, self.dimension))
        while len(accepted) < sample_count:
            proposals = rng.uniform(self.low, self.high, (proposal_count, self.dimension))
            density = self.compute_density(proposals)
            thresholds = rng.uniform(0, _ENVELOPE_FACTOR * density.max(), proposal_count)
            accepted = np.vstack([accepted, proposals[thresholds < density]])
        return accepted[:sample_count]

    def sample_clouds(
        self, theta: np.ndarray, point_count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw an empirical measure from E(θ) for each parameter.

        Parameters
        ----------
        theta : ndarray of shape (n, d)
            The parameters.
        point_count : int
            The number of points in each cloud.
        rng : numpy.random.Generator
            The source of randomness.

        Returns
        -------
        clouds : ndarray of shape (n, point_count, k)
            The points, where k is the dimension of the measures' domain.

        Examples
        --------
        >>> translations(2, 0.1).sample_clouds(np.zeros((3, 2)), 10, np.random.default_rng(0)).shape
        (3, 10, 2)
        """
        if self.sample is None:
            raise InputError("This Family has no `sample` function, so it cannot sample clouds.")
        return self.sample(theta, point_count, rng)


def translations(dimension: int, width: float, tilt: float = 0.0) -> Family:
    """Create the family of uniform measures on a cube centered at θ, for θ in the unit cube.

    Its geometry is flat: W2(E(s), E(t)) = ‖s - t‖, so B(h) = h and G is the identity.

    Parameters
    ----------
    dimension : int
        The dimension of the parameters and of the points.
    width : float
        The side length of each measure's support.
    tilt : float, default=0.0
        The parameters' density is 1 + tilt * (θ_1 - 1/2).

    Returns
    -------
    family : Family
        With `sample`, `density` and `tensor` in closed form.

    Examples
    --------
    >>> float(translations(2, 0.1).distance(np.array([0, 0]), np.array([0.3, 0.4])))
    0.5
    """

    def sample_points(theta: np.ndarray, point_count: int, rng: np.random.Generator) -> np.ndarray:
        offsets = width * (rng.random((len(theta), point_count, dimension)) - 0.5)
        if dimension == 1:
            offsets = np.sort(offsets, axis=1)
        return theta[:, None] + offsets

    return Family(
        low=[0.0] * dimension,
        high=[1.0] * dimension,
        distance=lambda s, t: np.linalg.norm(s - t, axis=-1),
        sample=sample_points,
        density=lambda theta: 1 + tilt * (theta[:, 0] - 0.5),
        tensor=lambda theta: np.broadcast_to(np.eye(dimension), (len(theta), dimension, dimension)),
    )


def turning_gaussians(width: float, turn: float = 2 * np.pi) -> Family:
    """Create a family of planar Gaussians with mean θ in [0, 1]², rotated by θ_1 and scaled by θ_2.

    The major axis has angle turn * θ_1 and standard deviation width * (1/2 + θ_2). The minor axis
    has standard deviation width / 4. The covariances do not commute, so the family's Wasserstein
    geometry is curved.

    Parameters
    ----------
    width : float
        The standard deviation along the major axis at θ_2 = 1/2.
    turn : float, default=2π
        The total rotation from θ_1 = 0 to θ_1 = 1, in radians.

    Returns
    -------
    family : Family
        With a uniform density, and `sample` and `tensor` in closed form.

    Examples
    --------
    >>> family = turning_gaussians(0.75)
    >>> float(family.distance(np.array([0, 0]), np.array([0, 1])))
    1.25
    """
    minor_std = width / 4

    def compute_major_std(theta: np.ndarray) -> np.ndarray:
        return width * (0.5 + theta[..., 1])

    def compute_distance(s: np.ndarray, t: np.ndarray) -> np.ndarray:
        # The Bures distance between 2 x 2 covariances, rearranged to avoid cancellation. Their
        # fidelity tr((A^½ B A^½)^½) is sqrt(aligned_fidelity² - rotation_term).
        s_std = compute_major_std(s)
        t_std = compute_major_std(t)
        aligned_fidelity = s_std * t_std + minor_std**2
        anisotropy = (s_std**2 - minor_std**2) * (t_std**2 - minor_std**2)
        rotation_term = anisotropy * np.sin(turn * (s - t)[..., 0]) ** 2
        fidelity = np.sqrt(aligned_fidelity**2 - rotation_term)
        return np.sqrt(
            ((s - t) ** 2).sum(axis=-1)
            + (s_std - t_std) ** 2
            + 2 * rotation_term / (aligned_fidelity + fidelity)
        )

    def compute_tensor(theta: np.ndarray) -> np.ndarray:
        major_variance = compute_major_std(theta) ** 2
        minor_variance = minor_std**2
        rotation_terms = (
            turn**2 * (major_variance - minor_variance) ** 2 / (major_variance + minor_variance)
        )
        scaling_terms = np.full(len(theta), width**2)
        diagonals = 1 + np.column_stack([rotation_terms, scaling_terms])
        return np.eye(2) * diagonals[:, None]

    def sample_points(theta: np.ndarray, point_count: int, rng: np.random.Generator) -> np.ndarray:
        major_noise, minor_noise = rng.normal(size=(2, len(theta), point_count))
        # The offsets are complex numbers, so that a rotation is a product.
        offsets = compute_major_std(theta)[:, None] * major_noise + 1j * minor_std * minor_noise
        offsets = offsets * np.exp(1j * turn * theta[:, :1])
        return theta[:, None] + np.stack([offsets.real, offsets.imag], axis=-1)

    return Family([0, 0], [1, 1], compute_distance, sample_points, tensor=compute_tensor)
