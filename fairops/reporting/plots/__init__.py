"""The only code that draws with matplotlib."""
