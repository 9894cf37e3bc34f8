"""Rigid alignment of shapes, from normals, canonical frames and surface histograms."""
