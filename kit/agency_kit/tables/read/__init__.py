"""Bytes to a table of text cells."""
