"""Stubs generated from the journal's private format."""
