"""Datasets, protocols, and the rows that a method may learn from."""
