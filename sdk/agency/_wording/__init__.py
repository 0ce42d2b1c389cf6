"""A message as its reader needs it: in her language, and in her interface's terms."""
