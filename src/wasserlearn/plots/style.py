"""The matplotlib style of all figures, and saving figures in that style."""

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogFormatter, LogLocator, NullFormatter

from wasserlearn.io.atomic import PathLike, write_atomically

Parameters = ParamSpec("Parameters")

# Petroff's palette is distinguishable under color blindness. Markers are a redundant encoding.
COLORS = mpl.color_sequences["petroff10"]
MARKERS = "osD^vP<>X*"

_RC_PARAMS: Any = {
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "legend.frameon": False,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "text.parse_math": False,  # a "$" in a user's label is a literal dollar sign
}


def _use_plain_log_ticks(figure: Figure) -> None:
    """Label logarithmic axes with plain numbers; the default needs mathtext, which is disabled."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatter):
                decade_count = np.ptp(np.log10(axis.get_view_interval()))
                axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decade_count < 2 else (1,)))
                axis.set_major_formatter("{x:,g}")
                axis.set_minor_formatter(NullFormatter())


def with_style(plot: Callable[Parameters, Figure]) -> Callable[Parameters, Figure]:
    """Decorate a function that returns a figure, to apply the style without changing `rcParams`."""

    @wraps(plot)
    def call_with_style(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Figure:
        with mpl.rc_context(_RC_PARAMS):
            figure = plot(*args, **kwargs)
        _use_plain_log_ticks(figure)
        return figure

    return call_with_style


def get_series_style(series_index: int) -> dict[str, Any]:
    """Return the `color` and `marker` of a series. Markers shift whenever the colors repeat."""
    cycle_index, color_index = divmod(series_index, len(COLORS))
    marker_index = (color_index + cycle_index) % len(MARKERS)
    return {"color": COLORS[color_index], "marker": MARKERS[marker_index]}


def save_figure(figure: Figure, paths: Iterable[PathLike]) -> None:
    """Save `figure` atomically to each path, in the format of its suffix."""
    for path in paths:
        # Without a creation date, a PDF is reproducible byte for byte.
        metadata = {"CreationDate": None} if Path(path).suffix == ".pdf" else None
        with mpl.rc_context(_RC_PARAMS), write_atomically(path) as temporary_path:
            figure.savefig(temporary_path, metadata=metadata)
