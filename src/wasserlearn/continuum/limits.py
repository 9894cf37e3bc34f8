"""The continuum energy (3) of [LW] and its first variation, the operator of Proposition 4.10.

B is linear, so ‖B(h)‖² = hᵀ G h, and the integral over h has a closed form:
energy = sigma * ∫ (∇fᵀ G⁻¹ ∇f)^(p/2) rho² / sqrt(det G) dθ, where rho is the parameters' density.
"""

from itertools import product

import numpy as np
from scipy.integrate import quad
from scipy.special import gamma

from wasserlearn.continuum.families import Family, ParameterFunction
from wasserlearn.errors import InputError
from wasserlearn.graphs.kernels import Kernel, get_kernel

# Finite-difference steps, relative to the side lengths of the parameter box.
_GRADIENT_RELATIVE_STEP = 1e-5
_DIVERGENCE_RELATIVE_STEP = 1e-3
_MIN_SQUARED_NORM = 1e-300  # keeps a negative power finite where the gradient vanishes
_MAX_NODES_PER_AXIS = 64
_MAX_QUADRATURE_NODES = 3e5


def _compute_surface_tension(kernel: str | Kernel, dimension: int, p: float) -> float:
    """Return sigma = ∫ η(‖h‖) |h_1|^p dh over R^dimension, in polar coordinates."""
    eta = get_kernel(kernel)
    radial_integral = quad(lambda r: eta(np.asarray(r)) * r ** (p + dimension - 1), 0, 1)[0]
    return (
        radial_integral
        * 2
        * np.pi ** ((dimension - 1) / 2)
        * gamma((p + 1) / 2)
        / gamma((dimension + p) / 2)
    )


def _compute_jacobian(
    f: ParameterFunction, theta: np.ndarray, step_sizes: np.ndarray
) -> np.ndarray:
    """Differentiate `f` by central differences. The last axis indexes the parameter."""
    partial_derivatives = [
        (f(theta + step) - f(theta - step)) / (2 * step.sum()) for step in np.diag(step_sizes)
    ]
    return np.stack(partial_derivatives, axis=-1)


def _compute_gradient_and_flux(
    family: Family, f: ParameterFunction, theta: np.ndarray, p: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return ∇f and the flux, both of shape (n, d); their dot product is the energy's integrand."""
    gradient = _compute_jacobian(f, theta, _GRADIENT_RELATIVE_STEP * family.side_lengths)
    tensors = family.compute_metric_tensor(theta)
    riemannian_gradient = np.linalg.solve(tensors, gradient[..., None])[..., 0]
    squared_norms = np.maximum((gradient * riemannian_gradient).sum(axis=1), _MIN_SQUARED_NORM)
    density = family.compute_density(theta)
    diffusivity = squared_norms ** (p / 2 - 1) * density**2 / np.sqrt(np.linalg.det(tensors))
    return gradient, diffusivity[:, None] * riemannian_gradient


def continuum_energy(
    family: Family, f: ParameterFunction, p: float = 2, kernel: str | Kernel = "tent"
) -> float:
    """Compute the continuum p-Dirichlet energy ∫∫ |∇f(θ) · h|^p η(‖B_θ(h)‖) rho(θ)² dθ dh.

    This is equations (3) and (6) of arXiv 2511.13229, the limit of `dirichlet_energy`. The integral
    over h has a closed form, and that over θ uses Gauss-Legendre quadrature.

    Parameters
    ----------
    family : Family
        Provides the map B and the parameters' density rho.
    f : callable
        Maps parameters of shape (n, d) to values of shape (n,).
    p : float, default=2
        The exponent.
    kernel : str or callable, default="tent"
        The profile η: "unit", "tent", "epanechnikov", "gaussian", or a function on [0, 1].

    Returns
    -------
    energy : float
        The continuum energy of `f`.

    Examples
    --------
    >>> from wasserlearn import translations
    >>> round(continuum_energy(translations(1, 0.1), lambda theta: theta[:, 0]) * 6, 8)
    1.0
    """
    node_count = min(_MAX_NODES_PER_AXIS, round(_MAX_QUADRATURE_NODES ** (1 / family.dimension)))
    nodes, weights = np.polynomial.legendre.leggauss(node_count)
    grid_indices = np.array(list(product(range(node_count), repeat=family.dimension)))
    theta = family.low + family.side_lengths * (nodes[grid_indices] + 1) / 2
    grid_weights = (weights[grid_indices] * family.side_lengths / 2).prod(axis=1)
    gradient, flux = _compute_gradient_and_flux(family, f, theta, p)
    sigma = _compute_surface_tension(kernel, family.dimension, p)
    return float(sigma * grid_weights @ (gradient * flux).sum(axis=1))


def laplace_beltrami(
    family: Family,
    f: ParameterFunction,
    theta: np.ndarray,
    p: float = 2,
    kernel: str | Kernel = "tent",
) -> np.ndarray:
    """Apply the weighted p-Laplace-Beltrami operator, the first variation of `continuum_energy`.

    It is -p / rho ∫ h · ∇_θ(η(‖B_θ(h)‖) rho² |∇f · h|^(p-2) ∇f · h) dh: Proposition 4.10 of arXiv
    2511.13229. Derivatives are computed by central differences.

    Parameters
    ----------
    family : Family
        Provides the map B and the parameters' density rho.
    f : callable
        Maps parameters of shape (n, d) to values of shape (n,).
    theta : ndarray of shape (n, d)
        Parameters in the interior of the family's box.
    p : float, default=2
        The exponent, at least 2.
    kernel : str or callable, default="tent"
        The profile η: "unit", "tent", "epanechnikov", "gaussian", or a function on [0, 1].

    Returns
    -------
    laplacian : ndarray of shape (n,)
        The operator's value at each parameter.

    Examples
    --------
    >>> from wasserlearn import translations
    >>> family = translations(1, 0.1)
    >>> laplace_beltrami(family, lambda theta: theta[:, 0] ** 2, np.array([[0.5]])).round(4)
    array([-0.6667])
    """
    if not p >= 2:
        raise InputError(f"p={p!r}, but Proposition 4.10 requires p >= 2.")

    def compute_flux(parameters: np.ndarray) -> np.ndarray:
        return _compute_gradient_and_flux(family, f, parameters, p)[1]

    step_sizes = _DIVERGENCE_RELATIVE_STEP * family.side_lengths
    divergence = np.trace(_compute_jacobian(compute_flux, theta, step_sizes), axis1=1, axis2=2)
    sigma = _compute_surface_tension(kernel, family.dimension, p)
    return -p * sigma * divergence / family.compute_density(theta)
