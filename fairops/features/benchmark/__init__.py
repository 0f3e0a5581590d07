"""`benchmark`: train and score a suite of models, and choose the best."""

from fairops.features.benchmark.choice import (
    CHOSEN_BY,
    best_model,
    contenders,
    ranking,
    usefulness_metric,
)
from fairops.features.benchmark.result import BenchmarkResult
from fairops.features.benchmark.tables import (
    FLAGS,
    leaderboard,
    ranked,
    share_warnings,
    shown_keys,
    stored_leaderboard,
)
from fairops.features.benchmark.words import (
    EXPECTED,
    OF_PAPERS,
    PAPERS_NOTE,
    best_of,
    brief_metrics,
    by_title,
    headline_metrics,
    is_shown,
    name_of,
    stored_decision_text,
)
