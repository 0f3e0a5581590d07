"""Files to tables and back. Nothing here knows of labels or groups."""
