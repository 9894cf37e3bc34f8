"""Readers of clouds, labels and metric spaces, and writers of results and models."""
