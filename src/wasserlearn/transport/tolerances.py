"""The tolerances that several solvers share. Lengths and costs are those of standardized clouds."""

#: The largest accepted duality gap, relative to the sum of the two clouds' variances.
MAX_RELATIVE_GAP = 1e-9
#: An arc that violates its dual constraint by at most this is considered feasible.
REDUCED_COST_TOL = 1e-13
#: A flow below this fraction of a point's weight is a rounding error.
MASS_RTOL = 1e-13
#: Points within this distance of a line are collinear up to rounding.
COLLINEARITY_TOL = 1e-14
#: Rounding errors may decide the plan between points that are closer than this.
NEAR_DUPLICATE_TOL = 1e-3
