"""Tables in; comparisons, audits, plots and HTML out."""
