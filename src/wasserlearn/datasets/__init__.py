"""Synthetic data sets, and verified downloads."""
