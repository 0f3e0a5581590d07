"""Results as words, tables, plots and pages."""
