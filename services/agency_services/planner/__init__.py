"""Turns a goal into a checked plan."""
