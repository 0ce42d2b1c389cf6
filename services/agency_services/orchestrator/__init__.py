"""Owns runs: dispatches ready tasks, retries, waits for people and enforces limits."""
