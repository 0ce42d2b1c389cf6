"""A run's inputs as typed tables, each with a sample of its rows."""
