"""The continuum energy and operator, against direct quadrature of the paper's integrals."""

import numpy as np
import pytest

import wasserlearn as wl


def evaluate_f(theta):
    return np.exp(theta[:, 0]) + np.sin(2 * theta[:, 1])


def make_midpoint_grid(cells_per_axis):
    """Return the cell centers of a regular grid on the unit square."""
    return (np.indices((cells_per_axis, cells_per_axis)).reshape(2, -1).T + 0.5) / cells_per_axis


def compute_quadrature_terms(family, theta, exponent, cells_per_axis=301):
    """Return the midpoint-rule terms of an integral over h in [-1, 1]^2, and the grid of h.

    The integrand is eta(|B(h)|) rho^2 |grad f . h|^exponent sign(grad f . h), for the tent kernel.
    """
    h = 2 * make_midpoint_grid(cells_per_axis) - 1
    cell_area = (2 / cells_per_axis) ** 2
    tensor = family.compute_metric_tensor(theta[None])[0]
    eta = np.maximum(1 - np.sqrt((h @ tensor * h).sum(axis=1)), 0)
    density = 0.5 + theta[0]
    gradient = np.array([np.exp(theta[0]), 2 * np.cos(2 * theta[1])])
    slopes = h @ gradient
    return eta * density**2 * np.abs(slopes) ** exponent * np.sign(slopes) * cell_area, h


@pytest.mark.parametrize("p", [2, 3])
def test_continuum_energy_matches_double_integral(family, p):
    inner_integrals = [
        np.abs(compute_quadrature_terms(family, theta, p, 101)[0]).sum()
        for theta in make_midpoint_grid(12)
    ]

    energy = wl.continuum_energy(family, evaluate_f, p)

    assert energy == pytest.approx(np.mean(inner_integrals), rel=5e-3)


@pytest.mark.parametrize(("p", "expected"), [(2, np.pi / 20), (3, 4 / 45)])
def test_continuum_energy_of_translations_matches_closed_form(p, expected):
    energy = wl.continuum_energy(wl.translations(2, 0.1), lambda theta: theta[:, 0], p)

    assert energy == pytest.approx(expected)


@pytest.mark.parametrize("p", [2, 3])
def test_laplace_beltrami_matches_proposition_4_10(family, p):
    theta = np.array([0.4, 0.6])
    density = 0.5 + theta[0]
    step_size = 0.01
    divergence = 0
    for axis, step in enumerate(step_size * np.eye(2)):
        forward_terms, h = compute_quadrature_terms(family, theta + step, p - 1)
        backward_terms, _ = compute_quadrature_terms(family, theta - step, p - 1)
        divergence += h[:, axis] @ (forward_terms - backward_terms) / (2 * step_size)

    laplacian = wl.laplace_beltrami(family, evaluate_f, theta[None], p)

    assert laplacian[0] == pytest.approx(-p / density * divergence, rel=3e-3)
