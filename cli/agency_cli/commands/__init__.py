"""The work of each command. It is imported on use, which keeps `--help` quick."""
