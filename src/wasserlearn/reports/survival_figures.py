"""The figures of held-out survival: Kaplan-Meier curves, and calibration."""

import numpy as np
import pandas as pd

from wasserlearn.data.outcomes.survival_metrics import choose_round_times
from wasserlearn.reports.encoding import Json
from wasserlearn.reports.figures import REFERENCE_LINE_STYLE, make_figure

_RISK_COLORS = {"low": "#3f90da", "intermediate": "#b87400", "high": "#bd1f01"}
_PROBABILITY_AXIS = {"tickformat": ".0%", "rangemode": "tozero"}


def plot_kaplan_meier_curves(table: pd.DataFrame) -> Json:
    """Plot the table `kaplan_meier` with its intervals, above the numbers at risk."""
    ticks, traces = choose_round_times(table.time.max()), []
    for name, rows in table.groupby("risk_group", sort=False):
        color = _RISK_COLORS[str(name)]
        common = {"legendgroup": name, "name": f"{name} risk", "x": rows.time.to_numpy()}
        step = {"mode": "lines", "line": {"shape": "hv", "color": color}}
        band = common | step | {"showlegend": False, "hoverinfo": "skip"}
        band["line"] = {"shape": "hv", "width": 0}
        at_risk = rows.set_index("time").at_risk.reindex(ticks, fill_value=0)
        traces += [
            band | {"y": rows.lower.fillna(rows.survival).to_numpy()},
            band
            | {
                "y": rows.upper.fillna(rows.survival).to_numpy(),
                "fill": "tonexty",
                "fillcolor": f"{color}26",
            },
            common | step | {"y": rows.survival.to_numpy()},
            common
            | {
                "x": ticks,
                "y": [name] * len(ticks),
                "text": at_risk.map("{:,}".format).tolist(),
                "yaxis": "y2",
                "mode": "text",
                "textfont": {"color": color},
                "showlegend": False,
                "hoverinfo": "skip",
            },
        ]
    return make_figure(
        traces,
        "Time",
        "Probability of no event",
        height=480,
        xaxis={
            "anchor": "y2",
            "tickvals": ticks,
            "zeroline": False,
            "range": np.array([-0.09, 1.04]) * table.time.max(),
        },
        yaxis=_PROBABILITY_AXIS | {"domain": [0.25, 1], "range": [0, 1.02]},
        yaxis2={
            "domain": [0, 0.19],
            "title": {"text": "At risk"},
            "range": [table.risk_group.nunique() - 0.5, -0.5],
            "type": "category",
            "showgrid": False,
            "automargin": True,
        },
        legend={"orientation": "h", "y": 1.08},
    )


def plot_calibration(table: pd.DataFrame) -> Json:
    """Plot the table `calibration`: `observed` with its interval, against `predicted`."""
    points = {
        "x": table.predicted.to_numpy(),
        "y": table.observed.to_numpy(),
        "error_y": {
            "array": (table.upper - table.observed).fillna(0).to_numpy(),
            "arrayminus": (table.observed - table.lower).fillna(0).to_numpy(),
        },
        "mode": "markers",
        "name": "",
    }
    limits = [0, table[["predicted", "observed", "upper"]].max(axis=None)]
    return make_figure(
        [points, {"x": limits, "y": limits, **REFERENCE_LINE_STYLE}],
        f"Predicted probability of an event by time {table.time.iloc[0]:g}",
        "Observed",
        height=480,
        xaxis=_PROBABILITY_AXIS,
        yaxis=_PROBABILITY_AXIS,
        showlegend=False,
    )
