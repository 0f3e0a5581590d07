"""`analyze`: which of a benchmark's models to use, and which differences are real."""

from fairops.features.analyze.result import Analysis
