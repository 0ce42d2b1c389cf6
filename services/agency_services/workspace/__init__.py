"""Keeps uploaded inputs, large outputs and files."""
