"""Solvers for clouds of any sizes and weights, based on the network simplex method."""
