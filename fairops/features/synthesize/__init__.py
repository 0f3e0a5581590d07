"""`synthesize`: a fair synthetic table, with its report."""
