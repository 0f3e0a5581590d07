"""Reading tables, dataset definitions and splits."""
