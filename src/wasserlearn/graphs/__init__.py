"""Exact nearest-neighbor search, weighted similarity graphs, and their Laplacians."""
