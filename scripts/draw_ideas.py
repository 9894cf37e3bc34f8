"""Draw docs/figures/ideas.png, which illustrates LOT and principal observables."""

from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import wasserlearn as wl
from wasserlearn.plots.style import COLORS, save_figure, with_style


def draw_transport_maps(axes: Axes) -> None:
    """Draw the optimal assignments from a reference cloud to two other clouds."""
    scales = np.array([[0.6, 0.6], [0.3, 1], [1, 0.3]])
    centers = np.array([[0, 0], [-4, 0.5], [4, 1.5]])
    noise = np.random.default_rng(0).normal(size=(3, 14, 2))
    reference, *clouds = noise * scales[:, None] + centers[:, None]
    arrow_style: dict[str, Any] = {
        "angles": "xy",
        "scale_units": "xy",
        "scale": 1,
        "width": 0.003,
        "alpha": 0.5,
    }

    axes.scatter(*reference.T, color="0.3", label="The reference")
    for index, cloud in enumerate(clouds):
        displacements = cloud[wl.optimal_assignment(reference, cloud).permutation] - reference
        axes.quiver(*reference.T, *displacements.T, color=COLORS[index], **arrow_style)
        axes.scatter(*cloud.T, color=COLORS[index], label=f"Cloud {index + 1}")
    axes.legend(loc="lower center", ncols=3, columnspacing=0.5)
    axes.set(title="LOT: a cloud's row is where its arrows end", aspect="equal", ylim=(-3, 3.5))


def draw_tree_observable(axes: Axes) -> None:
    """Draw a random tree, colored by its first principal observable."""
    tree = nx.random_labeled_tree(60, seed=3)
    observable = wl.POA(1).fit_transform(tree)[:, 0]
    layout = nx.kamada_kawai_layout(tree)
    nx.draw_networkx_edges(tree, layout, ax=axes, edge_color="0.6")
    markers = nx.draw_networkx_nodes(tree, layout, ax=axes, node_size=30, node_color=observable)
    axes.figure.colorbar(markers, label="First principal observable", shrink=0.7)
    axes.set_title("An observable changes by at most 1 along an edge")


@with_style
def plot_ideas() -> Figure:
    figure = Figure((8, 3.2))
    transport_axes, tree_axes = figure.subplots(1, 2)
    draw_transport_maps(transport_axes)
    draw_tree_observable(tree_axes)
    for axes in (transport_axes, tree_axes):
        axes.set_axis_off()
    return figure


if __name__ == "__main__":
    save_figure(plot_ideas(), ["docs/figures/ideas.png"])
