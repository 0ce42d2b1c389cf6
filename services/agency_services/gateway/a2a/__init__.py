"""The A2A server. A task is a run, so the gateway keeps nothing."""
