"""The interface of the local solvers, which maximize the variance from one initial point."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from wasserlearn.observables.spaces import GraphSpace


class LocalOptimum(NamedTuple):
    """The result of one local solve."""

    variance: float
    f: np.ndarray
    solver_state: Any  # warm-starts a solve from a nearby initial point
    operation_count: float  # a deterministic cost estimate; one operation is about a nanosecond


class LocalSolver(ABC):
    """Maximizes the variance over observables orthogonal to `previous_components`.

    All function values are in units of `length_scale`.
    """

    is_exact = False  # whether it converges to a local maximum, rather than stopping near one

    def __init__(self, space: GraphSpace, mass: np.ndarray, length_scale: float) -> None:
        self.space = space
        self.mass = mass
        self.length_scale = length_scale
        self.set_previous_components([])

    def set_previous_components(self, components: list[np.ndarray]) -> None:
        """Constrain later solves to be orthogonal to the centered, orthogonal `components`."""
        self.previous_components = np.reshape(components, (len(components), len(self.mass)))
        self.previous_stds = np.sqrt(self.previous_components**2 @ self.mass)
        # `dual_basis @ f` is the coefficient of each previous component in `f`.
        self.dual_basis = self.previous_components * self.mass / self.previous_stds[:, None] ** 2

    def orthogonalize_values(self, f: np.ndarray) -> np.ndarray:
        """Center `f`, or each of its rows, and subtract its projection on previous components."""
        f = f - (f @ self.mass)[..., None]
        if len(self.previous_components):
            f = f - f @ self.dual_basis.T @ self.previous_components
        return f

    def make_feasible(self, f: np.ndarray) -> np.ndarray:
        """Return a centered, orthogonal, 1-Lipschitz function; near `f` if that is near one."""
        f = self.space.make_lipschitz(f * self.length_scale) / self.length_scale
        f -= self.mass @ f
        # Subtracting c times a previous component raises the Lipschitz constant by at most |c|.
        return self.orthogonalize_values(f) / (1 + np.abs(self.dual_basis @ f).sum())

    @abstractmethod
    def maximize_variance(
        self, initial: np.ndarray, warm_start: LocalOptimum | None, is_final: bool = False
    ) -> LocalOptimum:
        """Run one local solve from the orthogonalized function `initial`. Thread-safe.

        With `is_final`, resume from the state of `warm_start` and solve to full accuracy.
        """
