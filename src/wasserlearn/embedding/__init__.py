"""Unsupervised embedding of clouds as fixed-length feature vectors."""
