"""One package for each job. A feature uses another only through that package's `__init__`."""
