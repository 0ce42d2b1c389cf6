"""The orders team."""
