"""Tests between models as plain functions on arrays.

Each returns a statistic and a two-sided p-value. Both are NaN where the test is undefined.
"""
