"""A description's expressions: checked, resolved, written for each database, and run."""
