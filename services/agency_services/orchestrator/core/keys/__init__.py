"""How long the value of a key may be read, and kept."""
