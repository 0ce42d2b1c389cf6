"""Findings as a document: its summary, actions, charts, tables and notes."""
