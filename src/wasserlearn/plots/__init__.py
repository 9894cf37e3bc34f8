"""Matplotlib figures of result tables.

A `plot_*` function returns a new figure; a `draw_*` function draws on existing axes. [LW] and [POA]
are the two papers that `wasserlearn.papers` cites.
"""
