"""Suites, plans, tasks and the workers that run them."""
