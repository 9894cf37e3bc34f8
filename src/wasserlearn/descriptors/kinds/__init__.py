"""One class for each kind of item: points, meshes, neurons, silhouettes and graphs."""
