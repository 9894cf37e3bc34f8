"""Rendering of the results in `summaries` as sentences, figures and a self-contained HTML page."""
