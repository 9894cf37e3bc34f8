"""Kinds of outcome. Each owns its encoding, strata, likelihood, metrics and output columns."""
