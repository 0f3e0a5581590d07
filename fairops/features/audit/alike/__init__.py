"""`audit --control`: the gap among people who are alike, and what accounts for the rest."""
