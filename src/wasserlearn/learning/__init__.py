"""Learners: from features or a graph, and the targets of some samples, to scores for all."""
