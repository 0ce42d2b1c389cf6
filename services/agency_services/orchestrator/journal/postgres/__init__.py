"""The journal in PostgreSQL, which the orchestrators of a cluster share."""
