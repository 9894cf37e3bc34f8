"""Principal observable analysis (POA).

An observable is a 1-Lipschitz function on a metric space. In this package `f` is one observable's
value at each point and `mass` is the probability measure on the points. [POA] is *Observable
Covariance and Principal Observable Analysis*, arXiv 2506.04003.

`poa` validates the input and builds a space (`inputs`, `spaces`). `deflation` solves for one
component at a time, each by a global search (`multistart`) that runs a local solver
(`convex_concave` or `primal_dual`) from many initial points (`initializer`, `annealing`,
`coarsening`). `bounds` certifies an upper bound on the variance.
"""
