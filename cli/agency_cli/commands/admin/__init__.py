"""The commands that serve a mesh and look after it."""
