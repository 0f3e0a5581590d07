"""`audit --scan`: the segments in which a gap is wider than elsewhere."""
