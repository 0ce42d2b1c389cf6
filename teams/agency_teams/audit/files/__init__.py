"""Compares the files of a report with those that the data gives."""
