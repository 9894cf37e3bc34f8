"""Delimited text and Excel tables: parsing, coordinate selection, labels and metadata."""
