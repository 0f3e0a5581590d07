"""One file a command, as a Python function that reads as its steps."""
