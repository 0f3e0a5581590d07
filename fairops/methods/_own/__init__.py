"""Building, fitting and storing the classifiers that users bring."""
