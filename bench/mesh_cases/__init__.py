"""What `wide_mesh.py` times."""
