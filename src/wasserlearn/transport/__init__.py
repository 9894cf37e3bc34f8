"""Exact optimal transport for the squared Euclidean cost.

Translating or scaling a cloud does not change the optimal plan, so the solvers take standardized
clouds (centered, with unit total variance) and maximize the inner product <x, y>. The profit of
target j to source i is <x_i, y_j> - potential_j, where `potential` is the targets' dual variable.
A plan is optimal if every source sends mass only to its most profitable targets.

`api` and `distances` validate the input, and `dispatch` selects a solver.
"""
