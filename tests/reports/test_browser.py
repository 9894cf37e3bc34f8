"""Each kind of report in a real browser, without network access."""

import shutil

import networkx as nx
import numpy as np
import pytest

import wasserlearn as wl

CHROMIUM_PATH = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
CHROMIUM_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM_PATH, reason="needs Chromium")]

HTML_NAMES = [
    "<b>bold</b>",
    "</script><script>window.injected = 1</script>",
    "<img src=x> &amp; 007",
]
NAMES = [*HTML_NAMES, *(f"s{index}" for index in range(3, 30))]
SITE_COLUMN = "<u>site</u>"
SITES = np.array(["<i>north</i>", "south", "south"] * 10)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_FLAGS)


def make_report(kind):
    if kind == "poa":
        graph = nx.path_graph(NAMES)
        nx.set_node_attributes(graph, dict(zip(NAMES, SITES.tolist(), strict=True)), SITE_COLUMN)
        return wl.report(wl.POA(n_init=2).fit(graph), graph)
    rng = np.random.default_rng(0)
    y = np.arange(30) % 2
    points = rng.normal(size=(30, 60, 3)) * (1 + np.outer(y, [2, 0, 0]))[:, None]
    points += rng.normal(size=(30, 1, 3))
    clouds = wl.Clouds(points, None, NAMES, ["<b>", "CD4", "CD8"], {SITE_COLUMN: SITES})
    if kind in ("explore", "shapes"):
        return wl.report(wl.explore(clouds, normalize="sphere" if kind == "shapes" else None))
    if kind == "regress":
        model = wl.WassersteinRegressor().fit(clouds, points[:, :, 1].mean(axis=1))
    else:
        model = wl.WassersteinClassifier().fit(clouds, np.array(HTML_NAMES)[y])
    return wl.report(model, clouds, new=kind == "predict")


def open_page(browser, path):
    """Return the page, and a list that collects its script errors and network requests."""
    page = browser.new_context(offline=True).new_page()
    errors = []

    def record_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            errors.append(request.url)

    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", record_request)
    page.goto(path.as_uri())
    return page, errors


def hover_over_item(page, index):
    """Move the mouse onto an item in the map's first panel, and return its position."""
    page.locator("#panels").scroll_into_view_if_needed()
    x, y = page.evaluate(
        """index => {
            const { xaxis, yaxis } = panelElements[0]._fullLayout;
            const bounds = panelElements[0].getBoundingClientRect();
            const panel = data.panels[0];
            return [bounds.x + xaxis._offset + xaxis.l2p(panel.x[index]),
                    bounds.y + yaxis._offset + yaxis.l2p(panel.y[index])];
        }""",
        index,
    )
    page.mouse.move(x - 1, y)
    page.mouse.move(x, y)
    return x, y


@pytest.mark.parametrize("kind", ["classify", "regress", "predict", "explore", "shapes", "poa"])
def test_hover_select_search_and_recolor_show_html_as_text(kind, browser, tmp_path):
    from playwright.sync_api import expect

    make_report(kind).save(tmp_path / "report.html")
    page, errors = open_page(browser, tmp_path / "report.html")
    page.wait_for_selector("body[data-ready]")

    position = hover_over_item(page, 0)
    expect(page.locator("#panels .hovertext").first).to_contain_text(HTML_NAMES[0])
    page.mouse.click(*position)
    expect(page.locator("#selected h3")).to_have_text(HTML_NAMES[0])
    expect(page.locator("#selected .preview svg").first).to_have_count(0 if kind == "poa" else 1)

    page.fill("#search", "</SCRIPT")
    expect(page.locator("#selected h3")).to_have_text(HTML_NAMES[1])
    expect(page.locator("#panels .annotation-text").first).to_have_text(HTML_NAMES[1])
    page.fill("#search", "s2")
    page.locator("#matches button", has_text="s21").click()
    expect(page.locator("#selected h3")).to_have_text("s21")

    page.select_option("#color", label=SITE_COLUMN)
    expect(page.locator("#panels .legendtext")).to_have_text(["<i>north</i> (10)", "south (20)"])
    assert page.locator("[data-figure]:not(:has(svg)), [data-shape]:not(:has(svg))").count() == 0
    assert page.locator("b, i, u, img, tspan[style*=bold]").count() == 0
    assert page.evaluate("window.injected") is None
    assert errors == []


def test_notebook_representation_renders_the_page(browser, tmp_path):
    cell_html = '<meta charset="utf-8">' + make_report("classify")._repr_html_()
    (tmp_path / "cell.html").write_text(cell_html, "utf-8")

    page, errors = open_page(browser, tmp_path / "cell.html")

    frame = page.frame_locator("iframe")
    frame.locator("body[data-ready]").wait_for()
    assert "Predicting class from 30 samples" in frame.locator("h1").inner_text()
    assert errors == []


def test_comparison_draws_every_figure_and_shows_html_as_text(browser, tmp_path, rng):
    y = np.arange(12) % 2
    points = rng.normal(size=(12, 60, 2)) + 3 * y[:, None, None]
    types = [np.repeat(HTML_NAMES, 20)] * 12
    positions = rng.random((12, 60, 2))
    clouds = wl.Clouds(points, None, NAMES[:12], ["<b>", "CD4"], types=types, positions=positions)
    labels = np.array(HTML_NAMES)[y]
    comparison = wl.compare_groups(clouds, labels, np.arange(12) // 2, reference_level=labels[0])
    wl.report(comparison).save(tmp_path / "report.html")

    page, errors = open_page(browser, tmp_path / "report.html")

    figures = page.locator("[data-figure]")
    assert figures.count() == page.locator(".js-plotly-plot").count() > 12
    assert HTML_NAMES[0] in page.locator(".legendtext").all_text_contents()
    assert not errors and page.evaluate("window.injected") is None
