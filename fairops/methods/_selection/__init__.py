"""Choosing thresholds and models by inner validation."""
