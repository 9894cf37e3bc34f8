"""Out-of-sample evaluation: metrics, validation, drift and learning curves."""
