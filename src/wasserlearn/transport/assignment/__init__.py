"""Solvers for two uniform clouds of equal size, whose optimal plan is a permutation."""
