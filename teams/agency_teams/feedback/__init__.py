"""The feedback team."""
