"""Hosts agents and holds them to their specs."""
