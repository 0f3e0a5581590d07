"""`benchmark`: train and score a suite of models, and choose the best."""

from fairops.features.benchmark.leaderboard import Leaderboard, hidden_disparity, usefulness_metric
from fairops.features.benchmark.result import BenchmarkResult
from fairops.features.benchmark.words import stored_decision_text
