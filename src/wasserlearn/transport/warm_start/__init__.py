"""Approximate dual potentials. They affect a solver's speed, but never its optimality."""
