"""Judges an output, or a finished run against its goal."""
