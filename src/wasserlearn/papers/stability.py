"""Numerical checks of the stability theorems of [POA].

The workflow calls `compute_<name>_table(settings, seed)` for each entry `theory.<name>` of
config.yaml. A row holds a quantity's `value` and the theorem's `bound` on it, for two measures `mu`
and `nu`. A quantity marked "searched" comes from a multistart local search, so it is a lower bound
on the true supremum.
"""

from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from wasserlearn.continuum.convergence import transport_cost
from wasserlearn.data.seeds import make_rng
from wasserlearn.errors import SolverError
from wasserlearn.observables.stability import Observables, metric_coupling

Settings = Mapping[str, Any]

_BOUND_ATOL = 1e-9
_MEAN = "Mean, exact (5.1)"
_COVARIANCE = "Covariance, searched (5.3)"
_RECENTERING = "Distortion of re-centring, searched (5.4)"


class _BoundCheck(NamedTuple):
    value: float
    bound: float


def _make_weighted_graph(node_count: int, seed: int) -> tuple[nx.Graph, np.ndarray]:
    """Return a small-world graph with random edge lengths, and a random measure on its nodes."""
    rng = make_rng(seed, "stability graph")
    graph = nx.newman_watts_strogatz_graph(node_count, 2, 0.3, seed=int(rng.integers(2**32)))
    nx.set_edge_attributes(graph, {edge: rng.uniform(0.05, 0.15) for edge in graph.edges}, "weight")
    return graph, rng.dirichlet(np.full(len(graph), 3))


def _perturb_measure(weights: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Redistribute `fraction` of the mass at random."""
    return (1 - fraction) * weights + fraction * rng.dirichlet(np.full(len(weights), 0.3))


def _perturb_edge_lengths(graph: nx.Graph, fraction: float, rng: np.random.Generator) -> nx.Graph:
    """Return a copy of `graph` in which each length changes by up to `fraction` of itself."""
    perturbed_graph = graph.copy()
    for *_, attributes in perturbed_graph.edges(data=True):
        attributes["weight"] *= 1 + fraction * rng.uniform(-1, 1)
    return perturbed_graph


def _make_verified_table(records: list[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    """Tabulate `records`, and raise SolverError if any `value` exceeds its `bound`."""
    table = pd.DataFrame(records, columns=columns)
    violations = table[table.value > table.bound + _BOUND_ATOL]
    if len(violations):
        raise SolverError(
            f"These values exceed their proven stability bounds by more than {_BOUND_ATOL:g}, "
            f"which indicates a bug in wasserlearn:\n{violations}"
        )
    return table


def _compute_same_space_checks(
    observables: Observables,
    mu: np.ndarray,
    nu: np.ndarray,
    start_count: int,
    rng: np.random.Generator,
) -> dict[str, _BoundCheck]:
    """Evaluate Theorem 5.1, Lemma 5.3 and Theorem 5.4 for two measures on one metric space."""
    w1 = transport_cost(observables.distances, mu, nu)
    diameter = observables.distances.max()
    mean_gap = observables.mean_gap(mu, nu)
    covariance_gap = observables.covariance_gap(mu, nu, start_count, rng)
    return {
        _MEAN: _BoundCheck(mean_gap, w1),
        _COVARIANCE: _BoundCheck(covariance_gap, 4 * diameter * w1),
        _RECENTERING: _BoundCheck(max(mean_gap, covariance_gap), max(1, 4 * diameter) * w1),
    }


def compute_stability_table(settings: Settings, seed: int) -> pd.DataFrame:
    """Check Theorem 5.1, Lemma 5.3 and Theorem 5.4, moving a fraction `size` of the mass."""
    graph, mu = _make_weighted_graph(settings["nodes"], seed)
    observables = Observables(graph)
    records = []
    for fraction, run in product(settings["sizes"], range(settings["runs"])):
        rng = make_rng(seed, "stability", fraction, run)
        nu = _perturb_measure(mu, fraction, rng)
        checks = _compute_same_space_checks(observables, mu, nu, settings["starts"], rng)
        records += [(quantity, fraction, *check) for quantity, check in checks.items()]
    return _make_verified_table(records, ["quantity", "size", "value", "bound"])


def compute_consistency_table(settings: Settings, seed: int) -> pd.DataFrame:
    """Check Corollary 5.5, between a measure and the empirical measure of `n` samples of it."""
    graph, mu = _make_weighted_graph(settings["nodes"], seed)
    observables = Observables(graph)
    records = []
    for sample_count, run in product(settings["samples"], range(settings["runs"])):
        rng = make_rng(seed, "consistency", sample_count, run)
        nu = rng.multinomial(sample_count, mu) / sample_count
        checks = _compute_same_space_checks(observables, mu, nu, settings["starts"], rng)
        records += [
            (quantity, sample_count, *checks[quantity]) for quantity in (_MEAN, _COVARIANCE)
        ]
    return _make_verified_table(records, ["quantity", "n", "value", "bound"])


def compute_heterogeneous_table(settings: Settings, seed: int) -> pd.DataFrame:
    """Check Theorems 6.3 and 6.6, perturbing edge lengths and masses by a fraction `size`.

    `sturm` is W_p under one explicit metric coupling of the two graphs, and so an upper bound on
    their Kantorovich-Sturm distance.
    """
    graph, weights = _make_weighted_graph(settings["nodes"], seed)
    node_count = len(graph)
    p = settings["p"]
    start_count = settings["starts"]
    records = []
    for fraction, run in product(settings["sizes"], range(settings["runs"])):
        rng = make_rng(seed, "heterogeneous", fraction, run)
        # The coupling's nodes are those of `graph`, followed by those of the perturbed copy.
        coupling = Observables(metric_coupling(graph, _perturb_edge_lengths(graph, fraction, rng)))
        mu = np.pad(weights, (0, node_count))
        nu = np.pad(_perturb_measure(weights, fraction, rng), (node_count, 0))
        sturm_bound = transport_cost(coupling.distances**p, mu, nu) ** (1 / p)
        diameter_sum = (
            coupling.distances[:node_count, :node_count].max()
            + coupling.distances[node_count:, node_count:].max()
        )
        mean_gap = coupling.mean_gap(mu, nu)
        norm_gap = coupling.norm_gap(mu, nu, p, False, start_count, rng)
        centered_norm_gap = coupling.norm_gap(mu, nu, p, True, start_count, rng)
        covariance_gap = coupling.covariance_gap(mu, nu, start_count, rng)
        checks = {
            "fdis(R), exact (40)": _BoundCheck(mean_gap, sturm_bound),
            "dis(R), searched (38)": _BoundCheck(norm_gap, 2 * sturm_bound),
            "dis(S), searched (48)": _BoundCheck(centered_norm_gap, 4 * sturm_bound),
            "fdis(S), searched (49)": _BoundCheck(covariance_gap, 2 * diameter_sum * sturm_bound),
        }
        records += [(quantity, fraction, *check, sturm_bound) for quantity, check in checks.items()]
    return _make_verified_table(records, ["quantity", "size", "value", "bound", "sturm"])
