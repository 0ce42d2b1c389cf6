"""A goal's text as words and clauses."""
