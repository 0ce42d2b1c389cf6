"""The client of a mesh: starting runs, reading them and saving their files."""
