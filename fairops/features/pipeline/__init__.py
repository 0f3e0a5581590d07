"""`pipeline`: a search, a benchmark of its winner, and the analysis."""
