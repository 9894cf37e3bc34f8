"""The experiments and figures of the two papers. Only the workflow uses them; no command does.

[LW] is "Laplace Learning on Wasserstein Space" (arXiv 2511.13229). [POA] is "Observable Covariance
and Principal Observable Analysis" (arXiv 2506.04003). Numbers in parentheses are their equations.
"""
