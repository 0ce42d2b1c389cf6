"""Carries out the scheduler's commands, and feeds back what comes of them."""
