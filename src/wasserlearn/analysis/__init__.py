"""Descriptive analyses: projections, clusters, associations and explanations."""
