"""The sales team."""
