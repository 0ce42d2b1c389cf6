"""The shared tools as agents of their own: SQL, HTTP, mail and archive."""
