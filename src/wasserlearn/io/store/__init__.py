"""The versioned NPZ files that the package writes, and their migrations."""
