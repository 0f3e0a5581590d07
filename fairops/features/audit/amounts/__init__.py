"""`audit --amount`: gaps in pay, prices and limits."""
