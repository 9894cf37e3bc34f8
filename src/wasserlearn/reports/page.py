"""A report: one self-contained HTML file, and the tables behind its figures."""

from collections.abc import Mapping
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from wasserlearn import __version__
from wasserlearn.io.atomic import PathLike, write_atomically
from wasserlearn.reports.encoding import Json, encode_cloud_data
from wasserlearn.reports.pose import describe_pose
from wasserlearn.summaries.overview import CloudOverview

MAX_LISTED_ROWS = 100  # in any list or table of a page


class RunInfo(NamedTuple):
    """What a page says about its input. No field may identify a subject."""

    source_name: str = ""
    input_summary: str = ""
    notes: tuple[str, ...] = ()


class Report(NamedTuple):
    """The result of `report`. A notebook displays it inline.

    Attributes
    ----------
    html : str
        The page. It includes its data, scripts and styles, and makes no network request.
    tables : dict of str to DataFrame
        The tables behind the figures, under the names of the CSV files that the commands write.

    Examples
    --------
    >>> from wasserlearn import explore, report
    >>> page = report(explore([[[0.0]], [[2.0]], [[1.0]], [[3.5]]]))
    >>> page.html.startswith("<!doctype html>"), len(page.tables["map"])
    (True, 4)
    """

    html: str
    tables: dict[str, pd.DataFrame]

    def save(self, path: PathLike) -> None:
        """Write the page atomically, as UTF-8.

        Parameters
        ----------
        path : path-like
            The HTML file. Missing parent directories are created.
        """
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(self.html, "utf-8")

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{escape(self.html)}" width="100%" height="800"></iframe>'

    def __repr__(self) -> str:
        return f"Report({len(self.html):,} characters, tables {list(self.tables)})"


def _read_plotly_script() -> str:
    """Read plotly.js without importing Plotly, which would take longer than all the rendering."""
    package_path = Path(find_spec("plotly").origin).parent  # type: ignore[union-attr, arg-type]
    return (package_path / "package_data" / "plotly.min.js").read_text("utf-8")


def render_page(
    template_name: str, run_info: RunInfo, context: Mapping[str, Any], script_data: Json
) -> str:
    """Render a template with the variables in `context`, and embed `script_data` for its script."""
    environment = Environment(
        loader=PackageLoader("wasserlearn.reports"), autoescape=True, undefined=StrictUndefined
    )
    environment.globals["MAX_LISTED_ROWS"] = MAX_LISTED_ROWS
    environment.filters["thousands"] = "{:,}".format
    environment.filters["percent"] = lambda fraction, digits=0: f"{fraction:.{digits}%}"
    environment.policies["json.dumps_kwargs"] = {"default": lambda array: array.tolist()}
    return environment.get_template(template_name).render(
        context,
        run_info=run_info,
        script_data=script_data,
        plotly_script=_read_plotly_script(),
        version=__version__,
    )


def render_cloud_page(
    template_name: str,
    run_info: RunInfo,
    overview: CloudOverview,
    color_columns: list[tuple[str, Any]],
    context: Mapping[str, Any],
    script_data: Json,
) -> str:
    """Render a page on clouds, whose map can be colored by `color_columns` or by the metadata."""
    common_context = overview.display_names._asdict() | {
        "item_count": len(overview.names),
        "map": overview.map,
        "pose_description": describe_pose(overview.pose),
        "settings": overview.settings,
    }
    return render_page(
        template_name,
        run_info,
        {**common_context, **context},
        encode_cloud_data(overview, color_columns) | script_data,
    )
