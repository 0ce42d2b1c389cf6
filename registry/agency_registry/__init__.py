"""The registry service: who can do what and where, and mesh-wide quotas."""
