"""The commands that start, steer, show and explain runs."""
