"""Stubs generated from protos/agency/v1."""
