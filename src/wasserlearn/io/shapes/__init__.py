"""Shape formats: meshes, scans, neurons, silhouettes and image sequences."""
