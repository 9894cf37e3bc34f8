"""The continuum limit of Laplace learning: energies and operators on a family of measures.

[LW] is *Laplace Learning on Wasserstein Space*, arXiv 2511.13229.
"""
