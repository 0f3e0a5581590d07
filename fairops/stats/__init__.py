"""Tests between models, intervals and chance levels. What is undefined is NaN."""
