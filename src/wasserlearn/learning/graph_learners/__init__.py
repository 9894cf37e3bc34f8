"""Semi-supervised learning by label propagation on a weighted graph."""
